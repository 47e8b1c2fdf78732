package component

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/compiler/files"
)

const commentWidth = 100

// Stream returns documents as YAML, below some notes as a comment.
func Stream[T any](notes []string, documents ...T) (string, error) {
	var b strings.Builder
	for _, note := range notes {
		line := "#"
		for word := range strings.FieldsSeq(note) {
			if line != "#" && len(line)+len(word) >= commentWidth {
				fmt.Fprintln(&b, line)
				line = "#"
			}
			line += " " + word
		}
		fmt.Fprintln(&b, line)
	}
	for i := range documents {
		text, err := yaml.Marshal(&documents[i])
		if err != nil {
			return "", err
		}
		if i > 0 {
			b.WriteString("---\n")
		}
		b.Write(text)
	}
	return b.String(), nil
}

// Write replaces dir/NAME.yaml, and returns that path.
func Write(dir, name, stream string) (string, error) {
	if err := os.MkdirAll(dir, files.PublicDir); err != nil {
		return "", fmt.Errorf("write the profiles: %w", err)
	}
	path := filepath.Join(dir, name+".yaml")
	return path, files.Replace(path, []byte(stream), files.Public)
}
