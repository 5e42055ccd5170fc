// Package plans holds what every [effects.Applier] in this module does in the same way.
// The journal and the outbox differ in how they commit an item, and in the files that they
// store. Everything else about the life of a plan is here, so that they cannot drift apart.
//
// # The life of a plan
//
//   - Preview accepts its effects with [Take], names the plan with [NewID] and its items with
//     [ItemIDs], and gets a directory for staged files from [Directory.Create]. It stores
//     digests of the plan ([HeaderDigest], [ItemDigests]) in place of the plan's text.
//   - Apply uses those digests to refuse an edited plan ([Match]), refuses an expired one
//     ([CheckExpiry]), and turns its outcomes into one error ([ApplyError]).
//   - Resolve and Discard refuse with the errors in errors.go.
//   - Log is built by [RecentOutcomes].
//   - [Directory.SweepExpired] and [Directory.SweepAbandoned] find the plans that nobody
//     discarded.
//
// # The rows of an effect
//
// Connectors also share how they prepare an effect's rows. [RequestColumns] has the rows
// parsed as the destination's types, and [ColumnChanges] and [FormatRow] describe a change
// in a plan.
package plans
