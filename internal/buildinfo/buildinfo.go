// Package buildinfo knows which release of Lemnos a program is.
package buildinfo

import "runtime/debug"

// stamp is set by the linker.
var stamp string

// Version is the release that was stamped, or else what Go knows of the source.
func Version() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// LinkerFlag makes Version return a release in the program that is linked with it.
func LinkerFlag(release string) string {
	return "-X=lemnos.dev/lemnos/internal/buildinfo.stamp=" + release
}
