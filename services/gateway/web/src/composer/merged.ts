/** Two texts were written without knowing of each other. Neither loses a word. */
export function merged(theirs: string, ours: string) {
  if (theirs.includes(ours)) return theirs;
  return ours.includes(theirs) ? ours : `${theirs}\n\n${ours}`;
}
