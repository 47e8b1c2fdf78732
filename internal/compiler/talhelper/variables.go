package talhelper

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/a8m/envsubst/parse"
	"github.com/joho/godotenv"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// defaultEnvFiles are read in this order, a later one winning.
var defaultEnvFiles = []string{"talenv.yaml", "talenv.sops.yaml", "talenv.yml", "talenv.sops.yml"}

// variable is something that envsubst can fill in.
type variable struct {
	name, value string
	// file is nil for a variable of the process.
	file *file
	// secret keeps the value out of the cluster file and of messages.
	secret bool
	uses   int
}

var (
	secretName  = regexp.MustCompile(`(?i)key|auth|token|secret|pass|psk|cred`)
	versionName = regexp.MustCompile(`(?i)^(talos|kubernetes|kube|k8s)_?version$`)
	// A word means the same to YAML wherever it stands.
	word = regexp.MustCompile(`^\w[\w./:@+=-]*$`)
)

// existing returns the named files, or else those of the defaults that exist.
func (im *importer) existing(named, defaults []string) []string {
	if len(named) > 0 {
		return named
	}
	var found []string
	for _, name := range defaults {
		if _, err := os.Lstat(im.beside(name)); err == nil {
			found = append(found, im.beside(name))
		}
	}
	return found
}

func (im *importer) readVariables() {
	all := map[string]*variable{}
	for _, entry := range im.Environ {
		// Secret managers hand their values to talhelper this way.
		name, value, _ := strings.Cut(entry, "=")
		all[name] = &variable{name: name, value: value, secret: !versionName.MatchString(name)}
	}
	for _, path := range im.existing(im.EnvFiles, defaultEnvFiles) {
		f := im.read(path, position{file: path})
		if f == nil {
			continue
		}
		im.envFiles = append(im.envFiles, f)
		for name, value := range im.parseEnv(f) {
			all[name] = &variable{name: name, value: value, file: f, secret: f.encrypted || secretName.MatchString(name)}
		}
	}

	for _, name := range slices.Sorted(maps.Keys(all)) {
		v, marked := all[name], all[name].value
		if v.value != "" && (v.secret || word.MatchString(v.value)) {
			marked = im.mark(action{variable: v})
		}
		im.env, im.markedEnv = append(im.env, name+"="+v.value), append(im.markedEnv, name+"="+marked)
	}
}

var documentStart = regexp.MustCompile(`(?m)^---$`)

// parseEnv reads a talenv file, which despite its name is dotenv and not YAML.
func (im *importer) parseEnv(f *file) map[string]string {
	text := documentStart.ReplaceAllString(f.text, "")
	values, err := godotenv.Unmarshal(text)
	if err == nil {
		return values
	}
	// The library's message quotes the file, and gives no line.
	good, end, line := 0, 0, 0
	for l := range strings.Lines(text[:min(len(text), 1<<16)]) {
		end, line = end+len(l), line+1
		if _, err := godotenv.Unmarshal(text[:end]); err == nil {
			good = line
		}
	}
	im.Add(f.start().down(good + 1).warnf("not a NAME: value or NAME=value line, so talhelper ignores the whole file, and so does the import").
		WithFix("Use only letters, digits and _ in names, and close every quote."))
	return nil
}

var unsetVariable = regexp.MustCompile(`^variable \$\{(.*)\} (not set|set but empty)$`)

// substitute expands the variables in YAML text as talhelper does, which
// rewrites it without comments first. Marked has markers for the values.
func (im *importer) substitute(text string, at position) (plain, marked string, ok bool) {
	bare, problems := withoutComments(text)
	if problems != nil {
		im.Add(at.locate(problems)...)
		return "", "", false
	}
	parser := parse.New("", im.env, parse.Strict)
	parser.Mode = parse.AllErrors
	plain, err := parser.Parse(bare)
	if err == nil {
		marked, err = im.markVariables(bare)
	}
	if err == nil {
		return plain, marked, true
	}
	for message := range strings.SplitSeq(err.Error(), "\n") {
		im.Add(im.substitutionProblem(message, text, at))
	}
	return "", "", false
}

func (im *importer) markVariables(text string) (string, error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	return parse.New("", im.markedEnv, parse.Strict).Parse(text)
}

func (im *importer) substitutionProblem(message, text string, at position) diag.Diagnostic {
	m := unsetVariable.FindStringSubmatch(message)
	if m == nil {
		return at.down(lineOf(text, `\$\{[^}\n]*$`)).errorf("a ${ has no closing brace").WithFix("Close it, or write $$ for a dollar sign.")
	}
	at = at.down(lineOf(text, `\$\{?`+regexp.QuoteMeta(m[1])+`\b`))
	if f := im.files[at.file]; f != nil && f.encrypted {
		// What looks like a name may be the end of a password.
		m[1] = "on this line"
	}
	return at.errorf("the variable %s is %s", m[1], m[2]).
		WithFix("Give it a value in talenv.yaml, in a file named by --env-file or in the environment. For a dollar sign, write $$.")
}

// lineOf returns the first line that matches and is no comment, or 0.
func lineOf(text, pattern string) int {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return 0
	}
	return 1 + slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { return !isComment(line) && re.MatchString(line) })
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

func withoutComments(text string) (string, diag.List) {
	roots, problems := yamldoc.Parse([]byte(text))
	for _, root := range roots {
		for n := range yamldoc.All(root) {
			n.HeadComment, n.LineComment, n.FootComment = "", "", ""
		}
	}
	return encode(roots...), problems
}

// encode writes documents that were parsed or built here, and so can be written.
func encode(roots ...*yaml.Node) string {
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	for _, root := range roots {
		_ = encoder.Encode(root)
	}
	_ = encoder.Close()
	return b.String()
}
