package journal

// SetChunkSize sets the number of items above which a plan is large, until restore is called.
func SetChunkSize(n int) (restore func()) {
	old := chunkSize
	chunkSize = n
	return func() { chunkSize = old }
}

// HasCachedRecord reports whether j has the record of a large plan in memory.
func (j *Journal) HasCachedRecord() bool { return j.store.cache.last.Load() != nil }
