package testenv

import (
	"os"
	"runtime/debug"
	"slices"
)

// Effort picks how much a test does: all of it under .ci/run, and otherwise a
// little. So does a run with the race detector, which is ten times slower.
func Effort[T any](quick, full T) T {
	build, _ := debug.ReadBuildInfo()
	if noSkip() && !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return full
	}
	return quick
}

func noSkip() bool { return os.Getenv("BERTH_NO_SKIP") != "" }
