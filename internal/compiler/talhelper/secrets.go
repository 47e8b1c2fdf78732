package talhelper

import (
	"errors"
	"slices"

	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// Of the default files that exist, the last is used.
var defaultSecretsFiles = []string{"talsecret.yaml", "talsecret.sops.yaml", "talsecret.yml", "talsecret.sops.yml"}

// secretsFile is where the cluster's secrets are.
type secretsFile struct {
	path     string
	readable bool
	// scattered is set if the file takes its values from variables. Lemnos cannot
	// read it in place, and gathers them in a file that is encrypted like like.
	scattered bool
	like      *file
}

func (im *importer) readSecrets() {
	var named []string
	if im.SecretsFile != "" {
		named = []string{im.SecretsFile}
	}
	if found := im.existing(named, defaultSecretsFiles); len(found) > 0 {
		im.parseSecrets(found[len(found)-1])
	} else {
		im.secretsFile.path = im.beside("talsecret.sops.yaml")
		im.Add(position{file: im.File}.warnf("no talsecret file lies beside it, so the cluster file names %s, which does not exist", im.secretsFile.path).
			WithFix("Put the cluster's secrets there, or import with --secrets FILE. The import never makes new ones."))
	}
	if im.HasErrors() {
		return
	}

	if im.secrets == nil {
		im.secrets = im.standInSecrets()
	}
	if im.secrets != nil && im.secrets.Machinery().Secrets.AESCBCEncryptionSecret != "" &&
		slices.ContainsFunc(im.nodes, func(n *node) bool { return !n.ControlPlane }) {
		im.Add(position{file: im.secretsFile.path}.warnf("talhelper gives workers the AES-CBC key too, which they never use, and Lemnos does not").
			WithFix("Expect the first plan to remove cluster.aescbcEncryptionSecret from each worker."))
	}
}

func (im *importer) parseSecrets(path string) {
	at := position{file: path}
	im.secretsFile.path = path
	f, err := open(path)
	if _, noKey := errors.AsType[*sops.NoKeyError](err); noKey {
		im.Add(at.warnf("%v, so caFingerprint is not set", err).WithFix(`With the key at hand, "lemnos validate" prints the value for it.`))
		return
	}
	if err != nil {
		im.Add(unreadable(path, err, at))
		return
	}
	im.files[path] = f
	plain, marked, ok := im.substitute(f.text, at)
	if !ok {
		return
	}
	if im.secrets, err = secrets.Parse([]byte(plain)); err != nil {
		im.Add(at.errorf("cannot use the secrets: %v", err).WithFix("Restore the file from version control or a backup."))
		return
	}

	im.secretsFile.readable, im.secretsFile.scattered = true, !sameYAML(f.text, plain)
	if f.encrypted {
		im.secretsFile.like = f
	}
	for _, m := range marker.FindAllString(marked, -1) {
		if from := im.actions[m].variable; from != nil && from.file != nil && from.file.encrypted && im.secretsFile.like == nil {
			im.secretsFile.like = from.file
		}
	}
	if im.secretsFile.scattered {
		im.Add(at.warnf("it takes its values from variables, so they are gathered in a new secrets file"))
	}
}

// standInSecrets returns secrets with which to compare configs, in memory only.
func (im *importer) standInSecrets() *secrets.Bundle {
	for _, n := range im.nodes {
		if n.ControlPlane && n.generated != nil {
			if bundle, err := secrets.Parse(n.generated.SecretsBundle()); err == nil {
				return bundle
			}
		}
	}
	// The oldest contract has the keys that are quickest to make.
	oldest, _ := version.KnownTalos()
	bundle, err := secrets.Generate(im.Now, oldest)
	if err != nil {
		im.Add(position{file: im.File}.errorf("cannot make stand-ins for the secrets: %v", err))
	}
	return bundle
}
