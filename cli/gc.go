package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneHeap tunes the garbage collector for a command, unless the user has set GOGC or GOMEMLIMIT.
func tuneHeap() {
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(-1) // GC is off until paceCollector runs. A collection would count preferHugePages's block as live.
	go func() {
		preferHugePages()
		paceCollector()
	}()
}

// paceCollector sets the GC percentage and the memory limit from the size of the live heap, and
// runs again after each collection. A short job then needs few collections, and a long job's
// memory stays close to what it uses.
//
// By default Go lets garbage grow as large as the live heap. That is wasteful here, because the
// heap is mostly Arrow buffers without pointers, which make a collection no slower.
func paceCollector() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(sample)
	live, scanned := int64(sample[0].Value.Uint64()), int64(sample[1].Value.Uint64())
	debug.SetGCPercent(growthPercent(live))
	debug.SetMemoryLimit(memoryLimit(live, scanned))
	// The new object is garbage at once, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// growthPercent returns a GC percentage that lets the heap grow to 40 MB, or to twice its live
// size if that is more. Go treats a live heap below 4 MB as one of 4 MB.
func growthPercent(live int64) int {
	const targetHeap, minimumHeap = 40 << 20, 4 << 20
	return int(max(100, 100*targetHeap/max(live, minimumHeap)-100))
}

// memoryLimit returns the soft memory limit. It allows an eighth more than the live heap, and
// another eighth of the part that has pointers, but at least 176 MB. A very large heap gets no
// limit, because it mostly holds keys and is expensive to collect.
func memoryLimit(live, scanned int64) int64 {
	const minimumLimit, veryLarge = 176 << 20, 512 << 20
	if live > veryLarge {
		return math.MaxInt64
	}
	return max(minimumLimit, live+(live+scanned)/8)
}
