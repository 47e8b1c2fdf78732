package main

import (
	"io/fs"
	"regexp"
	"strings"
)

var metricName = regexp.MustCompile(`"(lemnos_[a-z0-9_]+)"`)

// addMetrics reads the source, where each name is written whole. A running program shows only the metrics that have a value.
func (s surface) addMetrics(source fs.FS) error {
	return fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, path)
		for _, m := range metricName.FindAllSubmatch(text, -1) {
			s.add("metric", string(m[1]))
		}
		return err
	})
}
