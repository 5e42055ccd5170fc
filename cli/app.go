package cli

import "context"

// globalFlags go with every command.
type globalFlags struct {
	Config string   `short:"c" placeholder:"FILE" xor:"root" help:"The configuration file. The default is berth.json, if the current folder has one."`
	Root   string   `placeholder:"DIR" xor:"root" help:"Work in this folder without a configuration. No path may lead outside it."`
	Max    []string `placeholder:"KEY=N" sep:"none" help:"Set a limit for each read, such as bytes=1000000. The keys are rows, bytes, record_bytes, columns, depth, footer_bytes, page_bytes and workbook_bytes."`
}

// An app holds what every command needs. The package comment describes its parts.
type app struct {
	ctx context.Context
	*console
	*workspace
	tables *tableResolver
	runs   *runTracker
}

// newApp returns an app that has not opened any connection yet. The caller closes it.
func newApp(ctx context.Context, console *console, flags globalFlags) *app {
	workspace := &workspace{configFlag: flags.Config, rootFlag: flags.Root}
	runs := &runTracker{ctx: ctx, limits: flags.Max, progress: console.progress}
	tables := &tableResolver{ctx: ctx, workspace: workspace, runs: runs}
	return &app{ctx: ctx, console: console, workspace: workspace, tables: tables, runs: runs}
}
