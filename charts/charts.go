// Package charts embeds the Helm chart, from which the command line compiles
// its bundles.
package charts

import "embed"

// FS holds the chart in the directory lemnos.
//
//go:embed all:lemnos
var FS embed.FS
