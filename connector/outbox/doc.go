// Package outbox gives a connector effects. The connector implements the three methods of
// [Target], and embeds the [Outbox] that [New] returns. That makes it an [effects.Applier],
// an [effects.Resolver] and an [effects.PlanStore], with staging, saved plans, locking, expiry, an audit
// trail and crash recovery. The connectors for buckets and databases are built this way.
//
// # How it works
//
// Preview calls [Target.Prepare] for each effect. It stores the plan, and any content that
// Prepare staged, in a local directory.
//
// Apply takes each item through three steps, under a lock on the item's table or path. It
// fsyncs an intent, which says that the item may now happen. It calls [Target.Commit]. Then
// it fsyncs the outcome and, unless that is unknown, removes the intent. A transaction has
// a lock and an intent for each of its tables or paths.
//
// An intent that is still there means that an item was interrupted, by a crash, a lost
// connection or a failing disk. Reconcile then calls [Target.Inspect] to learn whether it took
// effect, and so does the next Apply on the same table or path. No item is committed there until
// Inspect or a person has decided. So no item is applied twice, provided that they decide correctly.
//
// The locks cover only the processes that share the directory. Commit must detect any other
// writer itself, with a conditional request or a transaction.
//
// # Files
//
// [Options.Dir] holds these, under outbox-v1:
//
//	lock                ranges of it are locked, for each plan and each table or path
//	drafts              ranges of it are locked, for each Preview in progress
//	drafting/ID         exists while the plan is being previewed
//	plans/ID/plan       the record of the plan, with its text; empty once every item is finished
//	plans/ID/N.staged   the content of item N, until the item is finished
//	plans/ID/N.outcome  the latest outcome of item N, until the plan expires
//	open/HASH           the intent of the one unfinished item on a table or path
//	log/HASH/ID         the outcomes of a plan that has expired or was rejected, in the log of one Target
//	log/HASH/policy     the [Options.Log] that was last given for that Target
//
// An item is finished once it is applied, or can never be applied. Only its owner can enter plans/ID, or read
// an intent or the outcomes in a log, since all of those may hold values of rows.
package outbox
