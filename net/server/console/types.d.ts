// What the daemon answers, as far as the console reads it, and what the console's modules share.

/** A whole number. One that a double can't hold is kept as its digits. */
type Whole = number | string;
/** A `Whole`, or "none". */
type Limit = Whole;
type Tags = Record<string, string>;
type Content = string | Node | false | undefined;

interface Leg { from: string; to: string; amount: Whole }
interface Grant { key?: string; remaining: Whole; held: Whole; priority: number; expires_at?: string }
interface Hold { key?: string; time: string; deadline: string; legs: Leg[]; memo?: string }
interface Unit { asset: string; scale?: number }

interface Account extends Unit {
  account: string; balance: Whole; held: Whole; available: Whole; version: Whole; overdraft: Whole;
  frozen: "none" | "debits" | "all"; max_debit: Limit; window_amount: Limit; window_count: Limit;
  window_ms: number; window?: string; window_zone?: string; alert_below?: Limit;
  window_spent?: Whole; window_commands?: Whole; window_ends?: string; grants?: Grant[]; lapsed?: Whole;
}

interface Line {
  seq: Whole; time: string; op: string; key?: string; change?: Whole; balance?: Whole; version?: Whole;
  status?: string; account?: string; limit?: string; available?: Whole; held_change?: Whole; counterparties?: string[]; lapsed?: Whole; group?: Whole;
  by?: string; memo?: string; tags?: Tags; happened_at?: string;
}

interface Command {
  op: string; key?: string; account?: string; amount?: Whole; legs?: Leg[]; amounts?: Whole[]; hold?: string; of?: string;
  commands?: Command[]; memo?: string; tags?: Tags; happened_at?: string; [other: string]: unknown;
}

/** The reply to a command. Each op fills in only its own fields. */
interface Reply {
  status: string; message?: string; retry_after_ms?: number; leader?: string; replayed?: boolean;
  seq?: Whole; time: string; amounts?: Whole[]; accounts: Account[]; replies?: Reply[];
  step?: number; account?: string; limit?: string; available?: Whole;
  lines: Line[]; holds: Hold[]; groups: { group: string; in: string; out: string }[]; more?: boolean; next?: Whole;
  command: Command; reply: Reply; state?: "open" | "captured" | "released" | "expired"; remaining?: Whole[];
}

/** The answer to a lookup. */
type Recorded = Pick<Reply, "command" | "reply" | "state" | "remaining">;

/** What one command did. `legs` is missing if the entry that has them can't be read. */
interface Story extends Recorded { legs?: Leg[]; steps: Story[] }

/** The later commands that refer to one, oldest first. Unless `complete`, there may be more. */
interface Sequels { found: Story[]; complete: boolean }

interface RateLimits { rate: Limit; account_rate: Limit; in_flight: Limit; accounts: Record<string, Limit> }
interface Second { time: string; ok: number; refused: number; shed: number; p50_us: number; p99_us: number }

/** With `scoped`, the fields from `problem` on are missing. */
interface Status {
  scoped?: boolean; role: string; address: string; leader: string; time: string; test_clock: number;
  clock_skew_seconds: number; uptime_seconds: number; writes_refused: number;
  recent: { ms: number; hottest: { account: string; commands: number }[] };
  problem: string; last_seq: number; accounts: number; open_holds: number; connections: number; history: Second[];
  disk_used_bytes: number; disk_free_bytes: number; disk_full_in_seconds: number | null;
  memory_used_bytes: number; memory_free_bytes: number; memory_reserved_bytes: number; memory_full_in_seconds: number | null;
  base_seq: number; has_archive: number; archived_seq: number; archive_lag_seconds: number; archive_problem: string;
  lag_entries: number; log_bytes: number; etcd_out_of_space: number; etcd_compaction_overdue: number;
}

interface Token extends Partial<Record<"ops" | "from" | "to" | "accounts" | "keys", string[]>> {
  name: string; role: string; expires_at?: string;
}
interface OwnToken { token: Token; control_ops: string[] }

type View = "overview" | "accounts" | "keys";

/** Somewhere to go. `typed` is what a person entered, and `name` is an account or a key exactly. */
interface Place { view: View; name?: string; typed?: string; prefix?: string; seenAt?: string }

/** One person's stay, from signing in to signing out. */
interface Session {
  root: HTMLElement;
  ledger: import("./ledger.js").Ledger;
  rights: import("./rights.js").Rights;
  go(place: Place): void;
}
