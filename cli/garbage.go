package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneHeap suits Go's memory to a command, unless the user has set it.
func tuneHeap() {
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(-1) // Or a collection would count the block of preferHugePages as live.
	go func() {
		preferHugePages()
		paceCollector()
	}()
}

// paceCollector spares a short job most collections, and keeps a long job's memory
// near what it uses. Go lets garbage grow as large as the live heap, which here is
// mostly buffers that cost a collection nothing. It runs again after each collection.
func paceCollector() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(sample)
	live, scanned := int64(sample[0].Value.Uint64()), int64(sample[1].Value.Uint64())
	debug.SetGCPercent(growthPercent(live))
	debug.SetMemoryLimit(memoryLimit(live, scanned))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// growthPercent lets the heap reach 40 MB. Go takes a smaller heap for one of 4 MB.
func growthPercent(live int64) int {
	const roomy, least = 40 << 20, 4 << 20
	return int(max(100, 100*roomy/max(live, least)-100))
}

// memoryLimit leaves a large heap alone: that holds keys, and is costly to collect.
// Below that, the part that a collection has to scan gets twice the room of the rest.
func memoryLimit(live, scanned int64) int64 {
	const usual, large = 176 << 20, 512 << 20
	if live > large {
		return math.MaxInt64
	}
	return max(usual, live+(live+scanned)/8)
}
