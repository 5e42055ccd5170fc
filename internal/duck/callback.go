package duck

/*
#include <stdint.h>
#include <stdlib.h>

void berthBind(void *info);
void berthInit(void *info);
void berthInitThread(void *info);
void berthFill(void *info, void *chunk);
void berthCall(void *info, void *chunk, void *vector);
void berthForget(void *slot);
*/
import "C"

import (
	"runtime/cgo"
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// What DuckDB calls, on any thread.
var (
	onBind       = C.berthBind
	onInit       = C.berthInit
	onInitThread = C.berthInitThread
	onFill       = C.berthFill
	onCall       = C.berthCall
	onForget     = C.berthForget
)

// A guest is a Go value that DuckDB holds, and releases through onForget.
type guest interface{ release() }

// lend returns a pointer to C memory that stands for g.
func lend(g guest) unsafe.Pointer {
	slot := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(slot) = cgo.NewHandle(g)
	return slot
}

func lent[G guest](slot unsafe.Pointer) G { return (*cgo.Handle)(slot).Value().(G) }

// guard runs the work of a callback, from which no panic may unwind into C++. It
// fails the current statement, and tells DuckDB through report.
func guard[Info any](d *DB, info Info, report func(Info, string), work func(*execution) error) {
	e := d.current.Load()
	err := func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		return work(e)
	}()
	if err != nil {
		e.cancel(err)
		report(info, "a callback has failed")
	}
}

// apart runs code of a connector or of the host on an ordinary goroutine. A callback's
// is locked to its thread, where an iter.Pull that others resume kills the process.
func apart(work func() error) error {
	done := make(chan error)
	go func() {
		err := connector.Errorf(connector.ErrInvalid, "a goroutine has exited")
		defer func() { done <- err }()
		defer fault.Recover(connector.ErrInvalid, &err)
		err = work()
	}()
	return <-done
}

//export berthForget
func berthForget(slot unsafe.Pointer) {
	var unheard error // Its statement is over.
	defer fault.Recover(connector.ErrInvalid, &unheard)
	defer C.free(slot)
	defer (*cgo.Handle)(slot).Delete()
	lent[guest](slot).release()
}

//export berthBind
func berthBind(p unsafe.Pointer) {
	info := api.BindInfo{Ptr: p}
	t := lent[*table](api.BindGetExtraInfo(info))
	guard(t.db, info, api.BindSetError, func(*execution) error { return t.bind(info) })
}

//export berthInit
func berthInit(p unsafe.Pointer) {
	info := api.InitInfo{Ptr: p}
	t := lent[*table](api.InitGetExtraInfo(info))
	guard(t.db, info, api.InitSetError, func(*execution) error { return t.start(info) })
}

//export berthInitThread
func berthInitThread(p unsafe.Pointer) {
	api.InitSetInitData(api.InitInfo{Ptr: p}, lend(new(share)), onForget)
}

//export berthFill
func berthFill(p, chunk unsafe.Pointer) {
	info := api.FunctionInfo{Ptr: p}
	s, mine := lent[*scan](api.FunctionGetInitData(info)), lent[*share](api.FunctionGetLocalInitData(info))
	guard(s.db, info, api.FunctionSetError, func(e *execution) error { return s.fill(e.ctx, mine, api.DataChunk{Ptr: chunk}) })
}

//export berthCall
func berthCall(p, chunk, vector unsafe.Pointer) {
	info := api.FunctionInfo{Ptr: p}
	f := lent[*function](api.ScalarFunctionGetExtraInfo(info))
	guard(f.db, info, api.ScalarFunctionSetError, func(e *execution) error {
		return f.call(e.ctx, api.DataChunk{Ptr: chunk}, api.Vector{Ptr: vector})
	})
}

func registered(what string, state api.State) error {
	if state != api.StateSuccess {
		return connector.Errorf(connector.ErrInvalid, "DuckDB refuses %s", what)
	}
	return nil
}
