package dir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Encode writes a grant file, and refuses one that Decode would refuse.
func Encode(f GrantFile) ([]byte, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(f), encoder.Close()); err != nil {
		return nil, fmt.Errorf("encode the grants: %w", err)
	}
	return out.Bytes(), nil
}

var lineNumber = regexp.MustCompile(`^yaml: (?:while [a-z ]+ at )?(line \d+)`)

// Decode reads a grant file strictly. Its errors give the place of a problem and
// never the text there, since a slip can put a token anywhere.
func Decode(data []byte) (GrantFile, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return GrantFile{}, errors.New("the file is empty")
	case err != nil:
		if at := lineNumber.FindStringSubmatch(err.Error()); at != nil {
			return GrantFile{}, fmt.Errorf("%s: not valid YAML", at[1])
		}
		return GrantFile{}, errors.New("not valid YAML")
	case !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF):
		return GrantFile{}, errors.New("the file holds more than one YAML document")
	}
	var f GrantFile
	if err := readFile(&f)(document.Content[0], ""); err != nil {
		return GrantFile{}, err
	}
	if err := f.check(); err != nil {
		return GrantFile{}, err
	}
	return f, nil
}

// A reader stores the node found at a path. The YAML library's own decoding
// would quote keys and values in its errors.
type reader func(n *yaml.Node, path string) error

func readFile(f *GrantFile) reader {
	return mapping(map[string]reader{"format": scalar(&f.Format, "a number"), "pools": list(&f.Pools, readPool)})
}

func readPool(p *Pool) reader {
	return mapping(map[string]reader{
		"name": readString(&p.Name), "anyMachine": scalar(&p.AnyMachine, "true or false"),
		"tokens": list(&p.Tokens, readToken), "machines": list(&p.Machines, readMachine),
	})
}

func readToken(t *Token) reader {
	return mapping(map[string]reader{
		"token": readString(&t.Token), "sha256": readString(&t.SHA256),
		"notAfter": scalar(&t.NotAfter, "a time such as 2030-01-02T15:04:05Z"),
	})
}

func readMachine(m *Machine) reader {
	return mapping(map[string]reader{"names": list(&m.Names, readString), "addresses": list(&m.Addresses, readAddress)})
}

func readString(s *string) reader { return scalar(s, "a string") }

func readAddress(a *netip.Addr) reader { return scalar(a, "an IP address") }

func scalar[T any](into *T, want string) reader {
	return func(n *yaml.Node, path string) error {
		if n.Kind != yaml.ScalarNode || n.Decode(into) != nil {
			return problemAt(n, path, "must be "+want)
		}
		return nil
	}
}

func list[T any](into *[]T, item func(*T) reader) reader {
	return func(n *yaml.Node, path string) error {
		if n.Kind != yaml.SequenceNode && n.ShortTag() != "!!null" {
			return problemAt(n, path, "must be a list")
		}
		var problems []error
		for i, child := range n.Content {
			var value T
			problems = append(problems, item(&value)(child, fmt.Sprintf("%s[%d]", path, i)))
			*into = append(*into, value)
		}
		return errors.Join(problems...)
	}
}

func mapping(fields map[string]reader) reader {
	return func(n *yaml.Node, path string) error {
		known := func() string { return strings.Join(slices.Sorted(maps.Keys(fields)), ", ") }
		if n.Kind != yaml.MappingNode {
			return problemAt(n, path, "must be a mapping with the fields "+known())
		}
		var problems []error
		seen := map[string]bool{}
		for pair := range slices.Chunk(n.Content, 2) {
			key, value := pair[0], pair[1]
			switch read := fields[key.Value]; {
			case read == nil:
				problems = append(problems, problemAt(key, path, "has a field other than "+known()))
			case seen[key.Value]:
				problems = append(problems, problemAt(key, path, "has "+key.Value+" twice"))
			default:
				problems = append(problems, read(value, strings.TrimPrefix(path+"."+key.Value, ".")))
			}
			seen[key.Value] = true
		}
		return errors.Join(problems...)
	}
}

func problemAt(n *yaml.Node, path, problem string) error {
	return fmt.Errorf("line %d: %s %s", n.Line, cmp.Or(path, "the file"), problem)
}
