/** Calls of the result lead to one `run`, as long after the first of them as that one says. */
export function gathered(run: () => unknown) {
  let isDue = false;
  return (delayMs = 500) => {
    if (isDue) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      run();
    }, delayMs);
  };
}
