// Package crashtest checks that an [effects.Applier] keeps its guarantees through power cuts,
// dead processes, failing devices, and rogue writers, which are writers that ignore its locks.
//
// A [Scenario] is one plan on a simulated disk. Each proof first runs it undisturbed, to learn
// its operations and what its items do. The proof then runs it again with a disturbance at each
// operation in turn: [Scenario.PowerCuts], [Scenario.Faults] or [Scenario.Rogues].
//
// After each run it plays a host program that restarts. It reconciles, applies the plan again and
// discards it, and compares every answer with the files on disk. A proof returns how many cases
// it checked, and the first guarantee that was broken.
package crashtest
