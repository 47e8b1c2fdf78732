// Package talhelper turns a talhelper project into a cluster file that renders
// the same machine configs.
//
// It checks itself: it works out each node's config by talhelper's rules, with
// Talos's own library, and returns no draft that renders anything else. It only
// reads, and contacts nothing. A value that was encrypted appears in no message,
// and in no file of the draft that is not to be encrypted.
package talhelper

import (
	"cmp"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// NetworkForm is how talhelper wrote networkInterfaces for Talos 1.12 and later.
type NetworkForm string

// The forms.
const (
	// NetworkFields is machine.network.interfaces, as in talhelper 3.0.
	NetworkFields NetworkForm = "fields"
	// NetworkDocuments is LinkConfig and its kin, as from talhelper 3.1.
	NetworkDocuments NetworkForm = "documents"
)

// Options says what to import.
type Options struct {
	// File is the talconfig.yaml, and Dir is where the cluster file goes.
	File, Dir string
	// EnvFiles and SecretsFile default to talhelper's names, beside File.
	EnvFiles    []string
	SecretsFile string
	// Environ is the process's environment, as NAME=value.
	Environ []string
	// Generated is talhelper's output directory, by default clusterconfig beside
	// File. The result is compared with the configs in it, unless IgnoreGenerated.
	Generated       string
	IgnoreGenerated bool
	// Network defaults to the form of the generated configs, or to NetworkFields.
	Network NetworkForm
	// Container is talhelper's container mode.
	Container bool
	// Addresses gives IP addresses by hostname, in place of ipAddress.
	Addresses map[string]string
	// Now dates the stand-in for secrets that cannot be read.
	Now time.Time
	scaffold.Encryption
}

// importer holds a project, and gathers its problems.
type importer struct {
	Options
	diag.List
	// notes are the problems of the latest attempt at a cluster file.
	notes diag.List
	// escaped are warnings that talhelper's generated configs would settle.
	escaped diag.List

	files    map[string]*file
	envFiles []*file
	// env and markedEnv are the variables, with values and with markers.
	env, markedEnv []string
	markers        map[action]string
	actions        map[string]action
	inlineValues   bool
	fileVariables  map[variable]*variable
	// hidden is what no message may hold.
	hidden []string

	// root is talconfig.yaml with its variables filled in, and config the same.
	root       *yaml.Node
	config     talconfig
	paths      map[*yaml.Node]diag.Path
	markedText map[*yaml.Node]string
	// contents holds the file that each @file was replaced with.
	contents map[*yaml.Node]*file

	talos         string
	contract      *config.VersionContract
	linkDocuments bool
	nodes         []*node
	patches       []*patch
	patchAt       map[*yaml.Node]*patch
	expanded      map[*patch]string

	// secrets are stand-ins, never to be written, unless secretsFile.readable.
	secrets     *secrets.Bundle
	secretsFile secretsFile
}

// Import reads a talhelper project, and returns a draft and its warnings. If the
// project is at fault, the error is a diag.List that holds the warnings too.
func Import(o Options) (*scaffold.Draft, diag.List, error) {
	im := newImporter(o)
	var draft *scaffold.Draft
	for _, step := range []func(){
		im.readVariables, im.readConfig, im.readCluster, im.readNodes, im.readGenerated, im.readSecrets,
		im.generateAll, im.compareGenerated, func() { draft = im.search() },
	} {
		if step(); im.HasErrors() {
			return nil, nil, im.scrub(im.List).Merged()
		}
	}
	return draft, im.scrub(im.List).Merged(), nil
}

func newImporter(o Options) *importer {
	return &importer{
		Options: o, files: map[string]*file{}, markers: map[action]string{}, actions: map[string]action{},
		paths: map[*yaml.Node]diag.Path{}, markedText: map[*yaml.Node]string{}, contents: map[*yaml.Node]*file{},
		patchAt: map[*yaml.Node]*patch{}, expanded: map[*patch]string{}, fileVariables: map[variable]*variable{},
	}
}

// defaultTalos is what talhelper 3.0.45 takes for an absent talosVersion.
const defaultTalos = "v1.12.0"

func (im *importer) readCluster() {
	im.require(im.root, "clusterName", "endpoint")
	if e := im.config.Endpoint; e != "" && !strings.Contains(e, "://") {
		im.Add(im.at(get(im.root, "endpoint")).errorf("it has no https://, so talhelper makes no valid config of it").
			WithFix("Write the URL that the nodes have, such as https://192.0.2.10:6443."))
	}
	if im.config.KubernetesVersion == "" {
		im.Add(im.at(im.root).errorf("kubernetesVersion is not set: talhelper leaves the version to Talos, and Lemnos names it in each config").
			WithFix(`Set it to the server version that "kubectl version" prints, and import with --ignore-generated. The first plan then adds the image names.`))
	}
	for _, path := range []string{"imageFactory.ISOURLTmpl", "imageFactory.schematicEndpoint"} {
		if field := get(im.root, path); isSet(field) {
			im.Add(im.at(field).warnf("not carried over: Lemnos uses the Image Factory's own paths, and no config depends on this"))
		}
	}

	at := im.at(get(im.root, "talosVersion"))
	if im.config.TalosVersion == "" {
		im.Add(at.warnf("talosVersion is not set, so the import takes %s, as talhelper 3.0.45 does", defaultTalos).
			WithFix("If the nodes run another release, set it and import again."))
	}
	im.talos = "v" + strings.TrimPrefix(cmp.Or(im.config.TalosVersion, defaultTalos), "v")
	v, err := version.Parse(im.talos)
	oldest, _ := version.KnownTalos()
	contract, newest := v.MinorOnly(), version.NewestContract()
	switch {
	case err != nil:
		im.Add(at.errorf("not a whole version").WithFix("Write one such as %s.", version.DefaultTalos()))
	case contract.Compare(oldest) < 0:
		im.Add(at.errorf("Lemnos manages Talos from %s on", oldest.MinorString()).WithFix("Upgrade the cluster first."))
	case contract.Major != newest.Major || contract.Minor > newest.Minor+1:
		im.Add(at.errorf("for Talos %s talhelper moves Kubernetes settings into documents that Lemnos cannot manage", contract.MinorString()).
			WithFix("If the nodes' configs were generated for Talos 1.13 or older, import with that version and raise talosVersion afterwards."))
	case contract.Compare(newest) > 0:
		im.Add(at.warnf("the configs start from the defaults of Talos %s, the newest that Lemnos generates", newest.MinorString()).
			WithFix(`Check with "lemnos plan" that nothing changes.`))
		contract = newest
	}
	im.contract = &config.VersionContract{Major: contract.Major, Minor: contract.Minor}
}

func (im *importer) generateAll() {
	for _, n := range im.nodes {
		n.address = im.address(n)
		im.findInstaller(n)
		im.makeDocuments(n)
	}
	if im.HasErrors() {
		return
	}
	for _, n := range im.nodes {
		im.generate(n)
	}
}
