package talhelper

import "strings"

// followVersions makes a patch take the cluster's versions from the cluster
// file, where it shared a variable with talconfig.yaml. One edit then still
// moves them all.
func (im *importer) followVersions(marked string) string {
	return im.replaceVariables(marked, func(v *variable) (string, bool) {
		if v.secret || im.inlineValues {
			return "", false
		}
		for field, code := range map[string]string{"talosVersion": ".Node.TalosVersion", "kubernetesVersion": ".Cluster.KubernetesVersion"} {
			if strings.TrimPrefix(im.markedText[get(im.root, field)], "v") != im.markers[action{variable: v}] {
				continue
			}
			if !strings.HasPrefix(v.value, "v") {
				code += ` | trimPrefix "v"`
			}
			return im.mark(action{code: code}), true
		}
		return "", false
	})
}
