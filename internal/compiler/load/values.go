package load

import (
	"maps"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// values reads valuesFrom.
func (l *loader) values(s *source) map[string]cluster.Value {
	values := map[string]cluster.Value{}
	for i, from := range s.cluster.Spec.ValuesFrom {
		read, ok := l.readValues(s, diag.Path("spec.valuesFrom").Index(i).Child("file"), from)
		l.valuesUnread = l.valuesUnread || !ok
		s.values = append(s.values, read)
		maps.Copy(values, read)
	}
	return values
}

func (l *loader) readValues(s *source, field diag.Path, from v1alpha1.ValuesSource) (map[string]cluster.Value, bool) {
	if from.SecretRef != nil {
		l.problems.Add(s.locate(diag.List{diag.Errorf(field.Parent().Child("secretRef"), "only the operator can read a Secret").WithFix("Name a file instead.")})...)
		return nil, false
	}
	if from.File == "" {
		l.problems.Add(s.locate(diag.List{diag.Errorf(field, "required").WithFix("Set it, for example to values.sops.yaml.")})...)
		return nil, false
	}
	path := s.resolve(from.File)
	data, ok := l.readNamed(s, field, path)
	format := sops.FormatOf(path, data)
	if !ok || !l.canOpen(path, format, from.Key != "") {
		return nil, false
	}

	encrypted := format != sops.Plain
	sealed := l.NoSecrets
	if encrypted {
		opened, ok := l.open(path, data)
		if !ok {
			return nil, false
		}
		if sealed = opened == nil; !sealed {
			data = opened.Plain
		}
	}
	value := func(text string) cluster.Value {
		if sealed {
			return cluster.Value{Text: cluster.StandIn(text), Sealed: true}
		}
		return cluster.Value{Text: text, Secret: true}
	}
	if from.Key != "" {
		if !sealed {
			var err error
			if data, err = format.Restore(data); err != nil {
				l.problems.Add(undecryptable("the file", err).At(path, 0))
				return nil, false
			}
		}
		return map[string]cluster.Value{from.Key: value(string(data))}, true
	}

	texts, problems := parseValues(data, encrypted && sealed)
	values := make(map[string]cluster.Value, len(texts))
	for name, text := range texts {
		values[name] = value(text)
	}
	for _, d := range problems {
		l.problems.Add(d.At(path, d.TextLine))
	}
	return values, problems == nil
}

// parseValues reads a mapping of names to text. No problem quotes a value.
func parseValues(data []byte, hasMetadata bool) (map[string]string, diag.List) {
	roots, problems := yamldoc.Parse(data)
	refuse := func(line int, message, fix string) {
		problems.Add(diag.Diagnostic{Severity: diag.Error, TextLine: line, Message: message, Fix: fix})
	}
	texts := map[string]string{}
	for _, root := range roots {
		if root = yamldoc.Expand(root); root.Kind != yaml.MappingNode {
			refuse(root.Line, "not a mapping of names to values", `Write each as "name: value", or set key to take the whole file as one value.`)
		}
		for key, value := range yamldoc.Pairs(root) {
			switch _, twice := texts[key.Value]; {
			case hasMetadata && key.Value == "sops":
			case value.Kind != yaml.ScalarNode:
				refuse(key.Line, "the value "+key.Value+" is not text", "Give each part a name of its own, or join a list with commas and use splitList.")
			case twice:
				refuse(key.Line, "the value "+key.Value+" is set twice", "Keep one.")
			case yamldoc.IsNull(value):
				texts[key.Value] = ""
			default:
				texts[key.Value] = value.Value
			}
		}
	}
	return texts, problems
}
