export function LineCounts({ added, removed }: { added: number | null; removed: number | null }) {
  return (
    <span class="line-counts">
      {!!added && <span>+{added}</span>}
      {!!removed && <span class="danger">−{removed}</span>}
    </span>
  );
}
