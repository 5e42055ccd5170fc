package parallel

import "iter"

// Pull2 is [iter.Pull2] on an ordinary goroutine. A coroutine kills the process
// if a goroutine that is locked to its thread, as a host's may be, makes it and
// another resumes it, or the reverse.
//
// Calls of next and stop must not overlap. seq runs only during one of them, and
// its panic comes out of that call.
func Pull2[K, V any](seq iter.Seq2[K, V]) (next func() (K, V, bool), stop func()) {
	type step struct {
		key      K
		value    V
		ok       bool
		panicked any
	}
	resume, steps := make(chan bool), make(chan step)
	run := func() {
		last := step{panicked: "the goroutine of a sequence has exited"} // That must not pass for its end.
		defer func() {
			if cause := recover(); cause != nil {
				last.panicked = cause
			}
			steps <- last
		}()
		for key, value := range seq {
			if steps <- (step{key, value, true, nil}); !<-resume {
				break
			}
		}
		last.panicked = nil
	}
	var started, ended bool
	advance := func(more bool) (s step) {
		switch {
		case ended || !started && !more:
			ended = true
			return s
		case started:
			resume <- more
		default:
			started = true
			go run()
		}
		s = <-steps
		if ended = !s.ok; s.panicked != nil {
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
