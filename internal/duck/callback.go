package duck

/*
#include <stdint.h>
#include <stdlib.h>

void berthBind(void *info);
void berthInit(void *info);
void berthInitThread(void *info);
void berthFill(void *info, void *chunk);
void berthCall(void *info, void *chunk, void *vector);
void berthRelease(void *slot);
*/
import "C"

import (
	"runtime/cgo"
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// These are the C functions that DuckDB calls, on any of its threads.
var (
	onBind       = C.berthBind
	onInit       = C.berthInit
	onInitThread = C.berthInitThread
	onFill       = C.berthFill
	onCall       = C.berthCall
	onRelease    = C.berthRelease
)

// A resource is a Go value that DuckDB holds a handle to, and frees by calling onRelease.
type resource interface{ release() }

// newHandle returns a pointer to C memory that refers to r. C code may keep it, unlike a Go pointer.
func newHandle(r resource) unsafe.Pointer {
	slot := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(slot) = cgo.NewHandle(r)
	return slot
}

// fromHandle returns the resource that was given to [newHandle].
func fromHandle[R resource](slot unsafe.Pointer) R { return (*cgo.Handle)(slot).Value().(R) }

// runCallback runs the work of a callback. If work fails or panics, it cancels the current
// statement with the error, and calls setError to make DuckDB stop.
func runCallback[Info any](d *DB, info Info, setError func(Info, string), work func(*execution) error) {
	e := d.current.Load()
	err := func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		return work(e)
	}()
	if err != nil {
		e.cancel(err)
		setError(info, "a callback has failed")
	}
}

// onNewGoroutine runs code of a connector or of the host on an ordinary goroutine, and waits for
// it. The goroutine of a callback is locked to its thread. An iter.Pull that starts there and is
// resumed by another goroutine would crash the process.
func onNewGoroutine(work func() error) error {
	done := make(chan error)
	go func() {
		err := connector.Errorf(connector.ErrInvalid, "a goroutine has exited") // This remains if work calls runtime.Goexit.
		defer func() { done <- err }()
		defer fault.Recover(connector.ErrInvalid, &err)
		err = work()
	}()
	return <-done
}

//export berthRelease
func berthRelease(slot unsafe.Pointer) {
	var ignored error // The statement is over, so nobody is left to report it to.
	defer fault.Recover(connector.ErrInvalid, &ignored)
	defer C.free(slot)
	defer (*cgo.Handle)(slot).Delete()
	fromHandle[resource](slot).release()
}

//export berthBind
func berthBind(p unsafe.Pointer) {
	info := api.BindInfo{Ptr: p}
	t := fromHandle[*table](api.BindGetExtraInfo(info))
	runCallback(t.db, info, api.BindSetError, func(*execution) error { return t.bind(info) })
}

//export berthInit
func berthInit(p unsafe.Pointer) {
	info := api.InitInfo{Ptr: p}
	t := fromHandle[*table](api.InitGetExtraInfo(info))
	runCallback(t.db, info, api.InitSetError, func(*execution) error { return t.start(info) })
}

//export berthInitThread
func berthInitThread(p unsafe.Pointer) {
	api.InitSetInitData(api.InitInfo{Ptr: p}, newHandle(new(scanThread)), onRelease)
}

//export berthFill
func berthFill(p, chunk unsafe.Pointer) {
	info := api.FunctionInfo{Ptr: p}
	s := fromHandle[*scan](api.FunctionGetInitData(info))
	thread := fromHandle[*scanThread](api.FunctionGetLocalInitData(info))
	runCallback(s.db, info, api.FunctionSetError, func(e *execution) error { return s.fill(e.ctx, thread, api.DataChunk{Ptr: chunk}) })
}

//export berthCall
func berthCall(p, chunk, vector unsafe.Pointer) {
	info := api.FunctionInfo{Ptr: p}
	f := fromHandle[*function](api.ScalarFunctionGetExtraInfo(info))
	runCallback(f.db, info, api.ScalarFunctionSetError, func(e *execution) error {
		return f.call(e.ctx, api.DataChunk{Ptr: chunk}, api.Vector{Ptr: vector})
	})
}

func registrationError(what string, state api.State) error {
	if state != api.StateSuccess {
		return connector.Errorf(connector.ErrInvalid, "DuckDB refused to register %s", what)
	}
	return nil
}
