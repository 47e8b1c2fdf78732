package sops

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// Opened is a file that has been decrypted.
type Opened struct {
	Plain []byte
	// Hidden holds the values that were encrypted, but for those that say which
	// Talos document something is.
	Hidden []string
	// Lines maps a line of Plain to the line of the file that it came from.
	Lines map[int]int
}

// Open is Decrypt, for a file whose values must be traced.
func Open(data []byte) (*Opened, error) {
	plain, err := Decrypt(data)
	if err != nil {
		return nil, err
	}
	o := &Opened{Plain: plain, Lines: map[int]int{}}
	sealed, _ := yamldoc.Parse(data)
	opened, _ := yamldoc.Parse(plain)
	for i := range min(len(sealed), len(opened)) {
		o.pair(sealed[i], opened[i])
	}
	return o, nil
}

func (o *Opened) pair(sealed, plain *yaml.Node) {
	if o.Lines[plain.Line] == 0 {
		o.Lines[plain.Line] = sealed.Line
	}
	switch plain.Kind {
	case yaml.MappingNode:
		for key, value := range yamldoc.Pairs(plain) {
			sealedKey, sealedValue := yamldoc.Lookup(sealed, key.Value)
			if sealedKey == nil {
				continue
			}
			if o.Lines[key.Line] = sealedKey.Line; !slices.Contains([]string{"apiVersion", "kind", "$patch"}, key.Value) {
				o.pair(sealedValue, value)
			}
		}
	case yaml.SequenceNode:
		// An encrypted comment in a list is stored as an item.
		items := slices.DeleteFunc(slices.Clone(sealed.Content), func(item *yaml.Node) bool { return strings.HasSuffix(item.Value, ",type:comment]") })
		for i := range min(len(items), len(plain.Content)) {
			o.pair(items[i], plain.Content[i])
		}
	default:
		if sealed.Value != plain.Value && strings.HasPrefix(sealed.Value, "ENC[") {
			o.Hidden = append(o.Hidden, plain.Value)
		}
	}
}
