// Package effects describes changes to tables and files as plain values.
//
// A change takes two calls. [Applier.Preview] checks one or more effects, such as
// [AppendRows] or [WriteFile], and returns a [Plan] with one [Item] for each. Nothing has
// changed yet, so the plan can be shown to a person, saved as JSON or thrown away.
// [Applier.Apply] then carries it out, and returns an [Outcome] for each item.
//
// An outcome is [Applied], [Failed] or [Unknown]. It is unknown when a crash or a lost
// connection hides what happened. [Applier.Reconcile] then finds out, and if it cannot, a
// person decides with [Resolver.Resolve].
//
// The items of a plan succeed or fail one by one. A [Transaction] is an item whose effects all
// happen, or none. [Do] reads, previews and applies in one call, and tries again after a conflict.
//
// # Approval
//
// A [PlanStore] keeps plans by their IDs until someone approves or rejects them, and a [Differ]
// shows that person every row that a plan would change. [WithAudit] records who took each step.
// An [Undo] reverses a plan that was applied.
//
// # Fields that effects share
//
// ID names the item within its plan. By default it is the item's position, counted from 1.
//
// IfVersion gives optimistic concurrency. If it is set, the table or file must still have
// that version, or the effect fails with connector.ErrConflict. Rows that a Run reads from
// the effect's own table imply the version at which they were read.
//
// A Preview that succeeds has read each array.RecordReader in an effect to its end. Preview
// releases the readers whether it succeeds or fails.
//
// # Writing a connector
//
// This package knows no storage. A connector checks each effect with [Validate], and can get the
// rest of [Applier] and [Resolver] from package connector/outbox.
package effects
