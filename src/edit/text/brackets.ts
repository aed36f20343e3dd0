import { type Dialect, gapsOf, type Span } from './syntax.ts';

/** A member and the text that belongs to it: `lead body beforeComma , trail`. */
interface Cell {
  lead: string;
  /** Undefined once the member is gone and only its comments are left. */
  body: string | undefined;
  beforeComma: string;
  /** The comments on the rest of its line. */
  trail: string;
}

/**
 * Rebuilds a comma-separated table or list: call `keep` or `drop` for each member in turn, and `add` anywhere.
 * Dropping an added member takes away exactly what adding it put there. No comment is ever dropped.
 */
export class Brackets {
  private readonly old: Cell[] = [];
  private readonly cells: Cell[] = [];
  private next = 0;
  private trailingComma = false;
  /** What follows the last member's own text. */
  private closing: string;
  private firstLead: string;
  /** The indent of the members of what was empty, if they get a line each. */
  private readonly freshIndent: string | undefined;

  constructor(
    private readonly dialect: Dialect,
    private readonly span: Span,
    members: readonly Span[],
    private readonly outerIndent: string | undefined,
  ) {
    const { text, eol } = dialect;
    const gaps = gapsOf(text, { start: span.start + 1, end: span.end - 1 }, members);
    this.closing = gaps[0] ?? '';
    for (const [index, member] of members.entries()) {
      const { comma, rest, ...own } = this.split(gaps[index + 1] ?? '');
      this.old.push({ lead: this.closing, body: text.slice(member.start, member.end), ...own });
      [this.closing, this.trailingComma] = [rest, comma];
    }
    this.firstLead = this.old[0]?.lead ?? '';
    if (members.length > 0) return;
    const isTable = text[span.start] === '{';
    const comments = this.closing.slice(0, this.masked(this.closing).trimEnd().length);
    if (comments) this.cells.push({ lead: comments, body: undefined, beforeComma: '', trail: '' });
    if (this.closing.includes('\n') || (isTable && dialect.spreads && outerIndent !== undefined)) {
      this.freshIndent = (outerIndent ?? '') + dialect.indentUnit;
      this.closing = /\r?\n[ \t]*$/.exec(this.closing)?.[0] ?? eol + (outerIndent ?? '');
    } else this.firstLead = this.closing = isTable ? dialect.space : '';
  }

  /** The indent of the next member's line, or undefined when it shares a line. */
  indent(): string | undefined {
    const cell = this.old[this.next] ?? this.old.at(-1);
    return cell ? /\n([ \t]*)[^\n]*$/.exec(cell.lead)?.[1] : this.freshIndent;
  }

  keep(body?: string): void {
    const cell = this.old[this.next++] as Cell;
    const pushedBack = cell === this.old[0] && this.cells.length > 0 && cell.lead === '';
    this.cells.push({ ...cell, lead: pushedBack ? this.dialect.space : cell.lead, body: body ?? cell.body });
  }

  drop(): void {
    const { lead, beforeComma, trail } = this.old[this.next++] as Cell;
    const after = beforeComma + trail;
    const comments = after.trim() ? lead + (/\s$/.test(lead) ? after.trimStart() : after) : lead;
    const kept = comments.slice(0, this.masked(comments).trimEnd().length);
    if (kept) this.cells.push({ lead: kept, body: undefined, beforeComma: '', trail: '' });
  }

  add(body: string): void {
    const indent = this.indent();
    const lead = indent === undefined ? this.dialect.space : this.dialect.eol + indent;
    this.cells.push({ lead, body, beforeComma: '', trail: '' });
  }

  close(): string {
    const { text, eol, indentUnit } = this.dialect;
    const last = this.cells.findLastIndex((cell) => cell.body !== undefined);
    let [result, inComment] = [text.charAt(this.span.start), false];
    // What follows a line comment must start a line.
    const breakBefore = (next: string, indent: string) =>
      inComment && !/^[\r\n]/.test(next) ? eol + indent + next.trimStart() : next;
    for (const [index, cell] of this.cells.entries()) {
      let { lead } = cell;
      if (index === 0 && /^[ \t]*$/.test(lead + this.firstLead)) lead = this.firstLead;
      result += breakBefore(lead, (this.outerIndent ?? '') + indentUnit);
      if (cell.body !== undefined) {
        const comma = index < last || this.trailingComma ? ',' : '';
        result += cell.body + cell.beforeComma + comma + cell.trail;
      }
      inComment = this.endsInComment(cell.body === undefined ? lead : cell.trail);
    }
    const closing = this.cells.length === 0 && !this.closing.trim() ? '' : this.closing;
    return result + breakBefore(closing, this.outerIndent ?? '') + text.charAt(this.span.end - 1);
  }

  /** Cuts the gap after a member into what is the member's own and the rest. */
  private split(gap: string) {
    const masked = this.masked(gap);
    const comma = masked.indexOf(',');
    const end = comma + 1 + (/^[ \t#]*#/.exec(masked.slice(comma + 1))?.[0].length ?? 0);
    return {
      beforeComma: gap.slice(0, Math.max(comma, 0)),
      comma: comma >= 0,
      trail: gap.slice(comma + 1, end),
      rest: gap.slice(end),
    };
  }

  private masked(gap: string): string {
    return gap.replace(this.dialect.comment, (comment) => '#'.repeat(comment.length));
  }

  private endsInComment(gap: string): boolean {
    return this.masked(`${gap} `).endsWith('#');
  }
}
