//go:build !amd64

package render

import "github.com/apache/arrow-go/v18/arrow"

func numeric(arrow.Array) bulk { return nil }
