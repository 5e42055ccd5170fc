// Package plans holds what every [effects.Applier] in this module does in the same way.
// The journal and the outbox differ in how they commit an item, and in the files that they
// store. Everything else about the life of a plan is here, so that they cannot drift apart.
//
// # The life of a plan
//
//   - Preview accepts its effects with [Take], names the plan with [NewID] and its items with
//     [ItemIDs], and gets a directory for staged files from [Directory.Create]. It stores
//     the plan's text and its digests ([Encode]).
//   - Apply uses those digests to refuse an edited plan ([Match]), refuses an expired one
//     ([CheckExpiry]), and turns its outcomes ([Describe]) into one error ([ApplyError]).
//   - An item is pending until it is applied or can never be applied. [Directory.Pending] lists the plans that
//     have such an item. The stored text of any other item is reduced by [WithoutValues].
//   - Resolve and Discard refuse with the errors in errors.go. A Discard with an audit ([AuditFrom]) is
//     a rejection ([Reject]), unless it comes too late ([CheckRejection]).
//   - A [Log] keeps the outcomes of plans that have ended, and a [Logger] reports each step to the host.
//   - [Directory.SweepExpired] and [Directory.SweepAbandoned] find the plans that nobody
//     discarded.
//
// # The rows of an effect
//
// Connectors also share how they prepare an effect's rows. [RequestColumns] has the rows
// parsed as the destination's types, and [ColumnChanges] and [FormatRow] describe a change
// in a plan.
package plans
