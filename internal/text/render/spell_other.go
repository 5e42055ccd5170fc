//go:build !amd64 || purego

package render

import "github.com/apache/arrow-go/v18/arrow"

func numeric(arrow.Array) bulk { return nil }
