// Berth is the berth command with two file formats, a table format and a connector that Berth does not have.
package main

import (
	"github.com/berthdata/berth/cli"

	_ "example.com/outside/arrowlog"
	_ "example.com/outside/arrowstream"
	_ "example.com/outside/ltsv"
	_ "example.com/outside/versions"
)

func main() { cli.Main() }
