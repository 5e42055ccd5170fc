package testenv

import (
	"os"
	"runtime/debug"
	"slices"
)

// Effort chooses how much work a test does, such as its number of iterations. It returns full under
// .ci/run, and otherwise quick. It also returns quick under the race detector, which is ten times slower.
func Effort[T any](quick, full T) T {
	build, _ := debug.ReadBuildInfo()
	if noSkip() && !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return full
	}
	return quick
}

// noSkip reports whether tests must fail instead of skipping. .ci/run sets the variable.
func noSkip() bool { return os.Getenv("BERTH_NO_SKIP") != "" }
