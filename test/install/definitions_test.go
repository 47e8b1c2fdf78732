package install_test

import (
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
)

const (
	bucket = "store: 's3://b/p', s3: {secretRef: {name: s3}}"
	volume = "volume: {claimName: backups}"
	newOne = "newNodes: [{name: a, address: 192.0.2.1}]"
)

// specs maps the specs of each kind to their refusals.
var specs = map[string]map[string]string{
	"UpgradePolicy": {
		"": "set talosVersion, kubernetesVersion or both",
		"kubernetesVersion: v1.34.3, strategy: parallel, maxUnavailable: 50%": "",
		"talosVersion: v1.12.7, maxUnavailable: 2":                            "goes with the strategy parallel",
		"talosVersion: v1.12.7, strategy: sequential, maxUnavailable: 2":      "goes with the strategy parallel",
	},
	"EtcdMaintenance": {
		"operation: backup, contents: everything, retention: {count: 3}":   "",
		"operation: restore, backupID: a, ageKeyRef: {name: a}, " + volume: "",
		"operation: restore, " + bucket:                                    "",
		"operation: defrag":                                                "",
		"operation: backup, backupID: a":                                   "go with the operation restore",
		"operation: defrag, ageKeyRef: {name: a}":                          "go with the operation restore",
		"operation: restore, contents: snapshot":                           "go with the operation backup",
		"operation: restore, retention: {count: 3}":                        "go with the operation backup",
		"operation: defrag, " + bucket:                                     "takes no store",
		"operation: defrag, " + volume:                                     "takes no store",
		"operation: restore, " + volume:                                    "must name its backupID",
	},
	"NodeMaintenance": {
		"operation: hardening-apply, hardeningProfile: a, pools: [a]": "",
		"operation: credential-rotate, credential: tokens":            "",
		"operation: patch":                                             "takes patches",
		"operation: patch, patches: [{file: a}]":                       "reads no file",
		"operation: hardening-apply":                                   "takes hardeningProfile",
		"operation: patch, patches: [{inline: a}], credential: tokens": "takes credential",
		"operation: credential-rotate, credential: tokens, nodes: [a]": "takes no nodes or pools",
		"operation: credential-rotate, credential: tokens, pools: [a]": "takes no nodes or pools",
	},
	"NodeOperation": {
		"operation: scale-up, pool: a, " + newOne:                          "",
		"operation: replace, nodes: [a]":                                   "",
		"operation: drain, nodes: [a, b]":                                  "",
		"operation: scale-up, " + newOne:                                   "takes pool and newNodes",
		"operation: reboot, nodes: [a], pool: a":                           "takes pool and newNodes",
		"operation: reboot":                                                "but scale-up takes nodes",
		"operation: scale-up, nodes: [a], pool: a, " + newOne:              "but scale-up takes nodes",
		"operation: replace, nodes: [a, b]":                                "replaces one node",
		"operation: reboot, nodes: [a, b, a]":                              "listed twice",
		"operation: scale-up, pool: a, newNodes: [{name: a, address: a1}]": "must be an IP address",
	},
	"MaintenanceBundle": {
		bundlePlan + "operation: upgrade, talosVersion: v1.12.7": "",
		bundlePlan + "operation: reboot, nodes: [a]":             "",
		bundlePlan + "operation: upgrade":                        "takes talosVersion or kubernetesVersion",
		bundlePlan + "operation: defrag, talosVersion: v1.12.7":  "takes talosVersion or kubernetesVersion",
		bundlePlan + "operation: drain":                          "take nodes",
	},
	"TalosMachineConfigRestore": {volume: "must name its backupID"},
}

// storageUsers maps each kind that has a store to what else it needs.
var storageUsers = map[string]string{
	"EtcdMaintenance": "operation: backup, ", "MaintenanceBundle": bundlePlan + "operation: backup, ",
	"TalosMachineConfigBackup": "", "TalosMachineConfigRestore": "backupID: a, ",
	"TalosEtcdBackupSchedule": "interval: 6h, ", "TalosMachineConfigBackupSchedule": "interval: 6h, ",
}

var storages = map[string]string{
	bucket: "", volume: "",
	bucket + ", " + volume:                 "not both",
	"s3: {region: a}":                      "s3 goes with store",
	"store: /backups":                      "writes to no directory",
	"store: 's3://b/p'":                    "with credentials in s3.secretRef",
	"ageRecipients: [a], encryption: none": "not both",
	"store: 's3://b/p', s3: {secretRef: {name: s3}, caFile: a}": "reads no file",
}

const (
	onHosts      = "machineTemplate: {spec: {hosts: {}}}"
	counted      = "replicas: 1, " + onHosts
	subscription = "00000000-0000-0000-0000-000000000001"
)

func from(source string) string { return "replicas: 1, machineTemplate: {spec: {" + source + "}}" }

// pools maps the fields of a pool to their refusals.
var pools = map[string]string{
	counted: "", "nodes: []": "",
	"nodes: [], " + counted:                                "nodes or replicas, not both",
	"autoscaling: {min: 0, max: 1}, " + onHosts:            "",
	"autoscaling: {min: 2, max: 2}, " + onHosts:            "",
	"autoscaling: {min: 3, max: 2}, " + onHosts:            "min must not be more than max",
	"autoscaling: {min: 0, max: 1}, " + counted:            "takes the place of nodes and replicas",
	"autoscaling: {min: 0, max: 1}, nodes: [], " + onHosts: "takes the place of nodes and replicas",
	"autoscaling: {min: 0, max: 1}":                        "as do autoscaling and machineTemplate",
	"replicas: 1":                                          "replicas and machineTemplate go together",
	onHosts:                                                "replicas and machineTemplate go together",

	"healthCheck: {maxUnhealthy: 40%}, " + counted:                                  "",
	"healthCheck: {}, nodes: []":                                                    "go with machineTemplate",
	"updateStrategy: {type: replace}, nodes: []":                                    "go with machineTemplate",
	"updateStrategy: {type: in-place}, " + counted:                                  "",
	"updateStrategy: {type: replace, maxSurge: 25%, maxUnavailable: 1}, " + counted: "",
	"updateStrategy: {type: in-place, maxSurge: 1}, " + counted:                     "go with the type replace",
	"updateStrategy: {type: in-place, maxUnavailable: 1}, " + counted:               "go with the type replace",

	from(""): "set exactly one of hosts",
	from("hosts: {}, hetzner: {location: a, serverType: cx33}"): "set exactly one of hosts",
	from("hetzner: {location: a, serverType: cx33}"):            "",
	from("azure: {location: a, size: Standard_D4s_v5}"):         "",
	from("kubevirt: {location: a, instanceType: u1.large}"):     "",
	from("kubevirt: {location: a, cpus: 2, memory: 4Gi}"):       "",
	from("kubevirt: {location: a, cpus: 2}"):                    "set instanceType, or cpus and memory",
	from("kubevirt: {location: a, instanceType: a, cpus: 2}"):   "set instanceType, or cpus and memory",

	from("kubevirt: {location: a, instanceType: a, blockSize: {logical: 512, physical: 4096}}"): "",
	from("kubevirt: {location: a, instanceType: a, blockSize: {logical: 4096, physical: 512}}"): "logical must not be more than physical",
}

// poolRules holds a NodePool and an entry of workers to the same rules.
func poolRules() (attempts []attempt) {
	add := func(name, fields, refusal string) {
		attempts = append(attempts,
			attempt{"the NodePool " + name + " with " + fields, admin, create(nodePool(name, "", fields)), refusal},
			attempt{"the entry " + name + " with " + fields, admin, create(talosCluster("default", "new", "{name: "+name+", "+fields+"}")), refusal},
		)
	}
	add("controlplane", counted, "and not controlplane")
	for fields, refusal := range pools {
		add("new", fields, refusal)
	}
	return attempts
}

func location(name, backend string) object {
	return manifest(v1alpha1.APIVersion, "Location", "", name, "", "spec: {namespaces: [default], "+backend+"}")
}

func locationRules() []attempt {
	const one, fixed, moved = "set exactly one of kubevirt", "the backend cannot change", "the subscription and the resource group cannot change"
	cloud := location("azure", "")
	return []attempt{
		{"KubeVirt", admin, create(location("new", "kubevirt: {}")), ""},
		{"Hetzner", admin, create(location("new", "hetzner: {}")), ""},
		{"no backend", admin, create(location("new", "")), one},
		{"two backends", admin, create(location("new", "kubevirt: {}, azure: {}")), one},
		{"the longest name", admin, create(location(strings.Repeat("a", 63), "azure: {}")), ""},
		{"a longer one", admin, create(location(strings.Repeat("a", 64), "azure: {}")), "at most 63 characters"},
		{"a move to KubeVirt", admin, patch(cloud, "spec: {azure: null, kubevirt: {}}"), fixed},
		{"a move to Hetzner", admin, patch(cloud, "spec: {azure: null, hetzner: {}}"), fixed},
		{"other credentials", admin, patch(cloud, "spec: {azure: {account: {secretRef: {name: b}}}}"), ""},
		{"another resource group", admin, patch(cloud, "spec: {azure: {account: {resourceGroup: b}}}"), moved},
		{"another subscription", admin, patch(cloud, "spec: {azure: {account: {subscription: "+strings.ReplaceAll(subscription, "1", "2")+"}}}"), moved},
	}
}

func definitionRules() []attempt {
	profile := func(spec string) request {
		return create(manifest(v1alpha1.APIVersion, v1alpha1.HardeningProfileKind, "default", "new", "", "spec: {"+spec+"}"))
	}
	attempts := []attempt{
		{"an empty profile", admin, profile(""), "set sysctls, patches or both"},
		{"a profile of sysctls", admin, profile("sysctls: {a: b}"), ""},
		{"a profile of patches", admin, profile("patches: [{inline: a}]"), ""},
		{"a window", admin, create(forProd("ClusterMaintenance", "new", "", "windows: [{cron: '@daily', duration: 1h}]")), ""},
		{"a request that gains a field", admin, patch(asking("ClusterReset", "fresh", ""), "spec: {wipeDataDisks: true}"), "spec cannot change"},
		{"a request's nodes", admin, patch(asking("NodeOperation", "fresh", ""), "spec: {nodes: [b]}"), "spec cannot change"},
	}
	add := func(kind, base string, refusals map[string]string) {
		for spec, refusal := range refusals {
			attempts = append(attempts, attempt{kind + " with " + spec, admin, create(forProd(kind, "new", "", base+spec)), refusal})
		}
	}
	for kind, refusals := range specs {
		add(kind, "", refusals)
	}
	for kind, base := range storageUsers {
		add(kind, base, storages)
	}
	for _, kind := range []string{"TalosEtcdBackupSchedule", "TalosMachineConfigBackupSchedule"} {
		add(kind, "", map[string]string{
			"cron: '@daily', timeZone: UTC": "", "": "set cron or interval",
			"cron: '@daily', interval: 6h": "set cron or interval", "interval: 6h, timeZone: UTC": "timeZone goes with cron",
		})
		attempts = append(attempts,
			attempt{kind + " with the longest name", admin, create(forProd(kind, strings.Repeat("a", 52), "", "interval: 6h")), ""},
			attempt{kind + " with a longer one", admin, create(forProd(kind, strings.Repeat("a", 53), "", "interval: 6h")), "at most 52 characters"},
		)
	}
	return attempts
}
