package machineconfig

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config/configloader"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// openPaths are where the v1alpha1 document holds another program's config.
var openPaths = []string{
	"machine.kubelet.extraConfig", "machine.kubelet.credentialProviderConfig", "machine.baseRuntimeSpecOverrides",
	"cluster.apiServer.auditPolicy", "cluster.scheduler.config",
}

// emptinessCounts reports whether an empty map or list differs from none. It
// does inside a list, where `tpm: {}` and `nodeID: {}` choose different disk
// keys, and wherever Lemnos cannot know.
func emptinessCounts(kind, path string) bool {
	return strings.Contains(path, "[") || kind != "" && !slices.Contains(plainKinds, kind) || kind == "" && underAny(path, openPaths)
}

var separator = regexp.MustCompile(`(?m)^---[ \t]*(#.*)?\r?$`)

// respell returns a config as Talos would write it, apart from the documents
// that Talos cannot read.
func respell(raw []byte, one func(document []byte) []byte) []byte {
	var documents [][]byte
	for _, text := range separator.Split(string(raw), -1) {
		documents = append(documents, one([]byte(text)))
	}
	return bytes.Join(documents, []byte("---\n"))
}

func respellDocument(text []byte) (canonical []byte) {
	text = bytes.TrimPrefix(text, []byte("\n"))
	defer func() {
		// Machinery panics on some malformed input.
		if recover() != nil {
			canonical = text
		}
	}()
	cfg, err := configloader.NewFromBytes(text)
	if err != nil || len(cfg.Documents()) != 1 {
		return text
	}
	if canonical, err = yamldoc.Marshal(cfg.Documents()[0]); err != nil {
		return text
	}
	return canonical
}
