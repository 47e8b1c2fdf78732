package talhelper

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const fixGenerated = "If the file is out of date, run talhelper genconfig again or give --ignore-generated."

// readGenerated finds the configs that talhelper last wrote, and from them the
// form of the network settings.
func (im *importer) readGenerated() {
	var missing []string
	for _, n := range im.nodes {
		if !im.IgnoreGenerated && !im.findGenerated(n) {
			missing = append(missing, n.label)
		}
	}
	if im.IgnoreGenerated || len(missing) > 0 {
		im.Add(im.escaped...)
	}
	if dir := im.generatedDir(); len(missing) > 0 && (im.Generated != "" || len(missing) < len(im.nodes)) {
		d := position{file: dir}.warnf("it has no config for these nodes, so they are checked only against talhelper's rules")
		d.Nodes = missing
		im.Add(d)
	}
	if im.contract.MultidocNetworkConfigSupported() {
		im.linkDocuments = cmp.Or(im.Network, im.detectNetwork()) == NetworkDocuments
	}
}

func (im *importer) generatedDir() string { return cmp.Or(im.Generated, im.beside("clusterconfig")) }

func (im *importer) findGenerated(n *node) bool {
	data := struct{ ClusterName, Hostname, IPAddress, Role string }{im.config.ClusterName, n.Hostname, n.Addresses, "worker"}
	if n.ControlPlane {
		data.Role = "controlplane"
	}
	name, ok := im.execute(cmp.Or(n.Settings.Filename, "{{.ClusterName}}-{{.Hostname}}.yaml"), data, im.at(n.get("filenameTmpl")))
	if n.Settings.Filename != "" {
		im.Add(im.at(n.get("filenameTmpl")).warnf(`not carried over: "lemnos render" names each file after its node`))
	}
	n.generatedPath = filepath.Join(im.generatedDir(), name)
	if _, err := os.Lstat(n.generatedPath); !ok || errors.Is(err, fs.ErrNotExist) {
		return false
	}

	f, err := open(n.generatedPath)
	if err == nil {
		n.generated, err = machineconfig.Parse([]byte(f.text))
	}
	if err != nil {
		im.Add(position{file: n.generatedPath}.errorf("cannot read it as a machine config: %s", im.describe(err)).WithFix(fixGenerated))
	}
	return true
}

func (im *importer) detectNetwork() NetworkForm {
	if im.Network != "" {
		return im.Network
	}
	var first *node
	for _, n := range im.nodes {
		if !isSet(n.get("networkInterfaces")) {
			continue
		}
		if first = cmp.Or(first, n); n.generated == nil {
			continue
		}
		roots, _ := yamldoc.Parse(n.generated.Bytes()) // It was parsed once already.
		if len(roots) > 0 && len(items(get(roots[0], "machine.network.interfaces"))) >= len(n.Settings.Interfaces) {
			return NetworkFields
		}
		return NetworkDocuments
	}
	if first == nil {
		return NetworkFields
	}

	at := im.at(first.get("networkInterfaces"))
	if v, _ := version.Parse(im.talos); v.MinorOnly().Compare(version.NewestContract()) > 0 {
		im.Add(at.warnf("imported as network documents, as every talhelper that knows this Talos writes them").
			WithFix("If you generate with talhelper 3.0, import with --network fields."))
		return NetworkDocuments
	}
	im.Add(at.warnf("imported as machine.network.interfaces, as talhelper 3.0 writes them; from 3.1 it writes network documents").
		WithFix("If you generate with talhelper 3.1 or later, import with --network documents."))
	return NetworkFields
}

// compareGenerated refuses a project that no longer gives what talhelper last
// wrote, which is most likely what the nodes run.
func (im *importer) compareGenerated() {
	for _, n := range im.nodes {
		if n.generated == nil {
			continue
		}
		changes := machineconfig.Diff(n.generated, n.want)
		if len(changes) > 0 {
			// talhelper appends extraManifests as they are written.
			if normal, err := normalize(n.generated); err == nil {
				changes = machineconfig.Diff(normal, n.want)
			}
		}
		changes = slices.DeleteFunc(changes, func(c machineconfig.Change) bool {
			return !n.ControlPlane && strings.HasSuffix(c.Path, ".aescbcEncryptionSecret")
		})
		if len(changes) > 0 {
			im.hideDerived(n)
			im.Add(position{file: n.generatedPath}.errorf("the import would change this config:%s", im.listChanges(changes)).WithFix(fixGenerated))
		}
	}
}
