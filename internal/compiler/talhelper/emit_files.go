package talhelper

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// joined makes one patch of neighbours that each set a few unrelated fields.
func joined(patches []placed) []placed {
	var out []placed
	for _, p := range patches {
		last := len(out) - 1
		if last < 0 || p.body.fields == nil || out[last].body.fields == nil || out[last].late != p.late || out[last].clashes(p.item) {
			out = append(out, p)
			continue
		}
		both := *out[last].item
		fields := union(both.body.fields, p.body.fields)
		both.body, both.touches = &body{text: encode(fields), fields: fields}, slices.Concat(both.touches, p.touches)
		both.key += p.key
		out[last].item = &both
	}
	return out
}

// union returns a mapping with the fields of two that share no value.
func union(a, b *yaml.Node) *yaml.Node {
	out := yamldoc.Expand(a)
	for key, theirs := range yamldoc.Pairs(b) {
		if _, own := yamldoc.Lookup(out, key.Value); own != nil {
			*own = *union(own, theirs)
		} else {
			out.Content = append(out.Content, key, theirs)
		}
	}
	return out
}

func (a *attempt) emitPatch(it *item) v1alpha1.Patch {
	if p, ok := a.emitted[it.key]; ok {
		return p
	}
	b := it.body
	p := v1alpha1.Patch{Template: marker.MatchString(b.text)}
	content := b.text
	var like []byte
	switch {
	case b.source != nil && b.source.encrypted:
		content, like = a.spellScalars(b.text), b.source.stored
	case p.Template:
		content = a.spell(b.text, a.use)
	}

	switch {
	case b.text == "":
		p.File = a.relative(b.source.path)
	case b.ownFile || a.placements[it.key] > 1 && it.lines > 8:
		p.File = a.addFile(scaffold.File{Path: "patches/" + b.name, Data: []byte(content), Like: like, Secret: like != nil})
	default:
		p.Inline = content
	}
	a.emitted[it.key] = p
	return p
}

// spellScalars makes a template that is YAML too, as SOPS needs it to be.
func (a *attempt) spellScalars(marked string) string {
	roots, problems := yamldoc.Parse([]byte(marked))
	if !marker.MatchString(marked) || problems != nil {
		return marked
	}
	for _, root := range roots {
		for n := range yamldoc.All(root) {
			if n.Kind == yaml.ScalarNode && (marker.MatchString(n.Value) || isTemplate(n.Value)) {
				n.Value = a.spell(n.Value, a.use)
			}
		}
	}
	return encode(roots...)
}

// addFile adds a file under a name that is free, and returns that name.
func (a *attempt) addFile(f scaffold.File) string {
	dir, name := filepath.Split(f.Path)
	stem, extension, _ := strings.Cut(name, ".")
	path := func(stem string) string { return dir + stem + "." + cmp.Or(extension, "yaml") }
	f.Path = path(numbered(stem, func(stem string) bool {
		_, err := os.Lstat(filepath.Join(a.Dir, path(stem)))
		return err == nil || slices.ContainsFunc(a.draft.Files, func(other scaffold.File) bool { return other.Path == path(stem) })
	}))
	a.draft.Files = append(a.draft.Files, f)
	return f.Path
}

// addSecretFile adds a file that is encrypted like another, or else as new
// secrets would be.
func (a *attempt) addSecretFile(stem string, data []byte, like *file) string {
	f := scaffold.File{Path: stem + ".sops.yaml", Data: data, Secret: true}
	if like != nil && like.encrypted {
		f.Like = like.stored
	} else if policy, err := sops.PolicyFor(filepath.Join(a.Dir, f.Path)); a.NoEncrypt || err == nil && !policy.HasRecipients() && len(a.AgeRecipients) == 0 {
		f.Path = stem + ".yaml"
	}
	return a.addFile(f)
}

func (a *attempt) use(v *variable) { a.used[v.name] = v }

// emitValues says where each variable that a template uses comes from.
func (a *attempt) emitValues(s *v1alpha1.TalosClusterSpec) {
	var (
		inPlace = map[*file]bool{}
		// copied holds the values for new files, by the encrypted file they come from.
		copied  = map[*file][]entry{}
		sources []*file
	)
	for _, name := range slices.Sorted(maps.Keys(a.used)) {
		switch v := a.used[name]; {
		case !v.secret:
			if s.Values == nil {
				s.Values = map[string]string{}
			}
			s.Values[name] = v.value
		case a.servesInPlace(v) && slices.Contains(a.envFiles, v.file):
			inPlace[v.file] = true
		case a.servesInPlace(v):
			s.ValuesFrom = append(s.ValuesFrom, v1alpha1.ValuesSource{File: a.relative(v.file.path), Key: name})
		default:
			from := v.file
			if from != nil && !from.encrypted {
				from = nil
			}
			if copied[from] == nil {
				sources = append(sources, from)
			}
			copied[from] = append(copied[from], entry{name, text(v.value)})
		}
	}

	for _, f := range a.envFiles {
		if inPlace[f] {
			s.ValuesFrom = append(s.ValuesFrom, v1alpha1.ValuesSource{File: a.relative(f.path)})
		}
	}
	for _, from := range sources {
		path := a.addSecretFile("values", []byte(encode(mapping(copied[from]...))), from)
		s.ValuesFrom = append(s.ValuesFrom, v1alpha1.ValuesSource{File: path})
		var names []string
		for _, e := range copied[from] {
			names = append(names, e.key)
		}
		a.notes.Add(position{file: filepath.Join(a.Dir, path)}.warnf("holds a copy of %s, which Lemnos cannot read where talhelper did", strings.Join(names, ", ")).
			WithFix("From now on, change such a value in this file."))
	}
}

// servesInPlace reports whether Lemnos reads the same value from a variable's
// file as talhelper does, although it reads YAML and talhelper dotenv.
func (a *attempt) servesInPlace(v *variable) bool {
	if v.file == nil || a.plain[choice{form: filesForm}] || a.withoutHidden(v.file.path) != v.file.path && !slices.Contains(a.envFiles, v.file) {
		return false
	}
	if !slices.Contains(a.envFiles, v.file) {
		return v.value == v.file.text
	}
	roots, problems := yamldoc.Parse([]byte(v.file.text))
	return problems == nil && len(roots) == 1 && roots[0].Kind == yaml.MappingNode && yamldoc.Text(roots[0], v.name) == v.value &&
		!slices.ContainsFunc(roots[0].Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode })
}

func (a *attempt) emitSecrets(s *v1alpha1.TalosClusterSpec) {
	f := &a.secretsFile
	s.Secrets = &v1alpha1.SecretsSource{File: a.relative(f.path)}
	if !f.readable {
		return
	}
	s.CAFingerprint = a.secrets.Fingerprint()
	if f.scattered {
		data, err := a.secrets.Marshal()
		if err != nil {
			a.notes.Add(position{file: f.path}.errorf("cannot write the secrets: %v", err))
		}
		s.Secrets.File = a.addSecretFile(strings.TrimSuffix(load.PlainSecretsFile, ".yaml"), data, f.like)
	}
}
