package parallel

import "iter"

// Pull2 is like [iter.Pull2], but runs seq on an ordinary goroutine. The coroutine of iter.Pull2 crashes the
// process if it is created on a goroutine that is locked to its thread and resumed on another, or the reverse.
// A host program may lock its goroutines.
//
// Calls of next and stop must not overlap. seq runs only during one of those calls, and a panic in seq is
// raised in that call.
func Pull2[K, V any](seq iter.Seq2[K, V]) (next func() (K, V, bool), stop func()) {
	type step struct {
		key      K
		value    V
		ok       bool
		panicked any
	}
	resume, steps := make(chan bool), make(chan step)
	run := func() {
		last := step{panicked: "the goroutine of a sequence has exited"} // A runtime.Goexit must not look like the end of the sequence.
		defer func() {
			if cause := recover(); cause != nil {
				last.panicked = cause
			}
			steps <- last
		}()
		for key, value := range seq {
			steps <- step{key: key, value: value, ok: true}
			if more := <-resume; !more {
				break
			}
		}
		last.panicked = nil
	}
	var started, ended bool
	// advance lets seq run to its next element, or tells it to stop.
	advance := func(more bool) (s step) {
		switch {
		case ended || (!started && !more):
			ended = true
			return s
		case started:
			resume <- more
		default:
			started = true
			go run()
		}
		s = <-steps
		ended = !s.ok
		if s.panicked != nil {
			panic(s.panicked)
		}
		return s
	}
	return func() (K, V, bool) {
		s := advance(true)
		return s.key, s.value, s.ok
	}, func() { advance(false) }
}

// Pull is [Pull2] for single values.
func Pull[V any](seq iter.Seq[V]) (next func() (V, bool), stop func()) {
	pair, stop := Pull2(func(yield func(V, struct{}) bool) {
		seq(func(value V) bool { return yield(value, struct{}{}) })
	})
	return func() (V, bool) {
		value, _, ok := pair()
		return value, ok
	}, stop
}
