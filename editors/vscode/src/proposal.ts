/** How a proposal's files are named, and which of them an accept changes. */

import type { FileName, Proposal, ProposedFile } from "./protocol";

export const SCHEME = "deskmate-proposal";

export function kindOf(file: ProposedFile): "changed" | "new" | "deleted" | "renamed" {
  if (file.isNew) return "new";
  if (file.isDeleted) return "deleted";
  return file.oldPath ? "renamed" : "changed";
}

export function nameOf(file: ProposedFile): string {
  return file.oldPath ? `${file.oldPath} → ${file.path}` : file.path;
}

export function hunksOf(proposal: Proposal, file: ProposedFile): number[] {
  return proposal.hunks.flatMap((hunk, index) => (hunk.path === file.path ? [index] : []));
}

/** The files that accepting `hunks` would leave changed, under the names that they would have. */
export function changedFiles(proposal: Proposal, hunks?: number[]): FileName[] {
  const taken = proposal.hunks.filter((_, index) => hunks?.includes(index) ?? true);
  return proposal.files.flatMap((file) => {
    const first = taken.find((hunk) => hunk.path === file.path);
    if (!first || file.isDeleted) return [];
    return file.oldPath && file.oldUri && first.operation !== "rename"
      ? { path: file.oldPath, uri: file.oldUri }
      : file;
  });
}
