package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// limitGarbage keeps a long job's memory near what it uses. Go lets garbage grow
// as large as the live heap, which here is mostly buffers that cost a collection
// nothing. It runs again after each collection.
func limitGarbage() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(memoryLimit(int64(live[0].Value.Uint64())))
	runtime.AddCleanup(new(*byte), func(struct{}) { limitGarbage() }, struct{}{})
}

// memoryLimit leaves a large heap alone: that holds keys, and is costly to collect.
func memoryLimit(live int64) int64 {
	const usual, large = 176 << 20, 512 << 20
	if live > large {
		return math.MaxInt64
	}
	return max(usual, live+live/4)
}
