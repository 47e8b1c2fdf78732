package talhelper

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// parseTemplate knows the functions that talhelper does, except those whose
// result depends on the time, on chance or on the host.
func parseTemplate(source string) (*template.Template, error) {
	return template.New("").Funcs(sprig.HermeticTxtFuncMap()).Parse(source)
}

// boundedText stops a template that prints without end.
type boundedText struct{ strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.Len()+len(p) > yamldoc.MaxSize {
		return 0, fmt.Errorf("it gives more than the limit of %d MiB", yamldoc.MaxSize>>20)
	}
	return b.Builder.Write(p)
}

func run(source string, data any) (string, error) {
	t, err := parseTemplate(source)
	if err != nil {
		return "", err
	}
	var out boundedText
	err = t.Execute(&out, data)
	return out.String(), err
}

var templateError = regexp.MustCompile(`(?s)^template: :(\d+)(?::\d+)?: (?:executing "" )?(.*)$`)

// execute runs one of talhelper's templates, and reports a failure.
func (im *importer) execute(source string, data any, at position) (string, bool) {
	out, err := run(source, data)
	if err == nil {
		return out, true
	}
	message := err.Error()
	if m := templateError.FindStringSubmatch(message); m != nil {
		line, _ := strconv.Atoi(m[1]) // The pattern allows only digits.
		at, message = at.down(line), m[2]
	}
	if f := im.files[at.file]; f != nil && f.encrypted {
		message = "the reason is not shown, as the file is encrypted"
	}
	im.Add(at.errorf("cannot run the template: %s", message).WithFix("Correct it, or write its result in its place."))
	return "", false
}

// freeze returns what a template that has no translation gives for one node.
func (im *importer) freeze(source string, n *node, s stage, at position, why error) string {
	out, _ := im.execute(source, n.seen[s], at)
	if u, ok := errors.AsType[*untranslatable](why); ok {
		at = at.down(u.line)
	}
	if other, err := run(source, im.withoutSecrets(n.seen[s])); err != nil || other != out {
		// As a note it ends the attempt before the check, whose diff would show the result.
		im.notes.Add(at.errorf("%v, and its result holds a secret, which cannot be written in its place", why).
			WithFix("Put the value in talenv.sops.yaml, and use that variable here."))
		return ""
	}
	im.notes.Add(at.warnf("%v, so each node gets the template's present result", why).
		WithFix("Keep that text up to date yourself, or rewrite it as a Lemnos template."))
	return out
}

// copyOf also copies the text that the library's own copies share.
func copyOf(config *talos.Config) *talos.Config {
	config = config.DeepCopy()
	if m := config.MachineConfig; m != nil {
		if m.MachineNodeAnnotations = maps.Clone(m.MachineNodeAnnotations); m.MachineNetwork != nil {
			m.MachineNetwork.Searches = slices.Clone(m.MachineNetwork.Searches) //nolint:staticcheck // talhelper's patches can set it.
		}
	}
	if c := config.ClusterConfig; c != nil && c.ControlPlane != nil && c.ControlPlane.Endpoint != nil && c.ControlPlane.Endpoint.URL != nil {
		c.ControlPlane.Endpoint.URL = new(*c.ControlPlane.Endpoint.URL)
	}
	return config
}

// withoutSecrets returns a copy of a config with other text for each secret.
func (im *importer) withoutSecrets(config *talos.Config) *talos.Config {
	secrets := slices.Concat(im.hidden, im.secrets.Values(), []string{"-----BEGIN", im.secrets.ClusterID()})
	config = copyOf(config)
	rewriteText(reflect.ValueOf(config), func(s string) string {
		if slices.ContainsFunc(secrets, func(secret string) bool { return holds(s, secret) }) {
			return "secret"
		}
		return s
	}, nil)
	return config
}

// hideDerived keeps out of messages what a node's templates make of secrets,
// which no search for the secrets themselves would find.
func (im *importer) hideDerived(n *node) {
	hide := func(source string, s stage) {
		if !isTemplate(source) || n.seen[s] == nil {
			return
		}
		out, _ := run(source, n.seen[s])                      // It has run before.
		other, _ := run(source, im.withoutSecrets(n.seen[s])) // What is missing counts as derived.
		roots := []*yaml.Node{text(out)}
		if s != labelStage {
			roots, _ = yamldoc.Parse([]byte(out))
		}
		for part := range yamldoc.All(&yaml.Node{Content: roots}) {
			if out != other && !strings.Contains(other, part.Value) {
				im.hidden = append(im.hidden, part.Value)
			}
		}
	}
	for _, field := range slices.Concat(items(n.get("nodeLabels")), items(n.get("nodeAnnotations"))) {
		hide(field.Value, labelStage)
	}
	for _, p := range slices.Concat(n.patches, im.patches, n.manifests) {
		hide(p.source(), p.stage)
	}
}
