package render

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"sync"

	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// encoder gives the bytes that machinery's does without comments. Encoding is
// most of the work of rendering, and nodes differ in few places, so it encodes
// each field of the machine and cluster sections, and each other document, by
// itself, and remembers the last few of each.
type encoder struct {
	mu     sync.RWMutex
	recent map[documentID][]encoded
}

type encoded struct {
	value any
	text  []byte
}

var separator = []byte("---\n")

// Limits on what an encoder remembers.
const (
	recentValues = 4
	recentParts  = 1024
)

// part is one field of the v1alpha1 document, or of one of its two sections.
type part struct {
	id    documentID
	index []int
	// heading opens a section, and is set on its first field.
	heading  []byte
	optional bool
	// shell is a struct that has this field alone, at its true depth.
	shell reflect.Type
}

var parts = sync.OnceValue(func() (parts []part) {
	only := func(f reflect.StructField, t reflect.Type) reflect.Type {
		return reflect.StructOf([]reflect.StructField{{Name: f.Name, Type: t, Tag: f.Tag}})
	}
	for top := range reflect.TypeFor[talos.Config]().Fields() {
		if top.Type.Kind() != reflect.Pointer || top.Type.Elem().Kind() != reflect.Struct {
			parts = append(parts, part{id: documentID{name: top.Name}, index: top.Index, shell: only(top, top.Type)})
			continue
		}
		heading := []byte(yamlKey(top) + ":\n")
		for f := range top.Type.Elem().Fields() {
			parts = append(parts, part{
				id: documentID{name: top.Name + f.Name}, index: []int{top.Index[0], f.Index[0]}, heading: heading,
				optional: strings.Contains(f.Tag.Get("yaml"), ",omitempty"), shell: only(top, only(f, f.Type)),
			})
			heading = nil
		}
	}
	return parts
})

// encode takes a draft that has both sections, and that is never changed again.
// It returns its text in pieces, which are shared and must not be changed either.
func (e *encoder) encode(d *draft) ([][]byte, error) {
	var chunks [][]byte
	main := reflect.ValueOf(d.main()).Elem()
	for _, p := range parts() {
		if p.heading != nil {
			chunks = append(chunks, p.heading)
		}
		value := main.FieldByIndex(p.index)
		if p.optional && value.IsZero() {
			continue
		}
		text, err := e.remembering(p.id, value.Interface(), func() ([]byte, error) { return p.encode(value) })
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, text)
	}
	for _, doc := range d.all[1:] {
		text, err := e.remembering(idOf(doc), doc, func() ([]byte, error) { return yamldoc.Marshal(doc) })
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, separator, text)
	}
	return slices.Clone(chunks), nil
}

func (p part) encode(value reflect.Value) ([]byte, error) {
	shell := reflect.New(p.shell)
	shell.Elem().FieldByIndex(make([]int, len(p.index))).Set(value)
	text, err := yamldoc.Marshal(shell.Interface())
	// The first line is the section's heading, or says that the field is left out.
	if len(p.index) > 1 || string(text) == "{}\n" {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return text, err
}

func (e *encoder) remembering(id documentID, value any, encode func() ([]byte, error)) ([]byte, error) {
	e.mu.RLock()
	recent := e.recent[id]
	e.mu.RUnlock()
	for _, known := range recent {
		if reflect.DeepEqual(known.value, value) {
			return known.text, nil
		}
	}

	text, err := encode()
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.recent == nil || len(e.recent) > recentParts {
		e.recent = map[documentID][]encoded{}
	}
	e.recent[id] = append([]encoded{{value, text}}, recent[:min(len(recent), recentValues-1)]...)
	return text, nil
}
