package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/charts"
)

const chartDir = "lemnos"

// scope is the part of Helm's built-in objects that the chart may use.
type scope struct {
	Values       map[string]any
	Release      struct{ Namespace string }
	Chart        struct{ AppVersion string }
	Capabilities struct{ APIVersions unknownAPIs }
}

// unknownAPIs stands for a cluster that cannot be asked what it serves.
type unknownAPIs struct{}

func (unknownAPIs) Has(string) bool { return false }

// refusal is the chart's own objection to a value.
type refusal string

func (r refusal) Error() string { return string(r) }

// render returns the output of each of the chart's templates, sorted by path.
func render(namespace string, overrides Values) ([]File, error) {
	s, err := newScope(namespace, overrides)
	if err != nil {
		return nil, err
	}
	templates, names, err := parseTemplates()
	if err != nil {
		return nil, err
	}
	var rendered []File
	for _, name := range names {
		var out bytes.Buffer
		if err := templates.ExecuteTemplate(&out, name, s); err != nil {
			if r, ok := errors.AsType[refusal](err); ok {
				return nil, r
			}
			return nil, fmt.Errorf("render the chart with these values: %w", err)
		}
		rendered = append(rendered, File{Path: name, Content: out.Bytes()})
	}
	return rendered, nil
}

func newScope(namespace string, overrides Values) (scope, error) {
	var s scope
	s.Release.Namespace = namespace
	if err := errors.Join(readChartFile("Chart.yaml", &s.Chart), readChartFile("values.yaml", &s.Values)); err != nil {
		return s, err
	}
	return s, override(s.Values, overrides, "")
}

func readChartFile(name string, into any) error {
	data, err := charts.FS.ReadFile(path.Join(chartDir, name))
	if err != nil {
		return err
	}
	return yaml.Unmarshal(data, into)
}

// parseTemplates also names those that give manifests.
func parseTemplates() (*template.Template, []string, error) {
	const dir = chartDir + "/templates"
	root := template.New("").Option("missingkey=zero")
	root.Funcs(sprig.HermeticTxtFuncMap()).Funcs(helmFunctions(root))

	var names []string
	err := fs.WalkDir(charts.FS, dir, func(p string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		source, err := charts.FS.ReadFile(p)
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(p, dir+"/")
		if path.Ext(name) == ".yaml" {
			names = append(names, name)
		}
		_, err = root.New(name).Parse(string(source))
		return err
	})
	return root, names, err
}

func helmFunctions(root *template.Template) template.FuncMap {
	return template.FuncMap{
		"include": func(name string, data any) (string, error) {
			var out strings.Builder
			err := root.ExecuteTemplate(&out, name, data)
			return out.String(), err
		},
		"toYaml": func(value any) (string, error) {
			data, err := yaml.Marshal(value)
			return strings.TrimSuffix(string(data), "\n"), err
		},
		"required": func(message string, value any) (any, error) {
			if value == nil || value == "" {
				return nil, refusal(message)
			}
			return value, nil
		},
		"fail": func(message string) (string, error) { return "", refusal(message) },
	}
}
