//go:build !amd64 || purego

package render

import "github.com/apache/arrow-go/v18/arrow"

func bulkVector(arrow.Array) bulkFunc { return nil }
