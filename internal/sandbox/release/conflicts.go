package release

import (
	"errors"
	"reflect"
	"slices"
	"strings"
)

// conflict is a v1alpha1 field that Talos refuses beside a later document.
type conflict struct {
	// with is the document's kind, followed by a dot and a field if only that field conflicts.
	with string
	// field conflicts if it is there at all, or with a final "!" only if it is not empty or zero.
	field string
	// message is Talos's, in which %s is the field.
	message string
}

const (
	alreadySet    = " is already set in v1alpha1 config"
	alreadySetAt  = alreadySet + " (.%s)"
	fieldIsSet    = ".%s" + alreadySet
	useOnlyTheNew = ". Please remove it and use only the new "
)

// conflicts is in the order in which Talos checks each kind.
var conflicts = []conflict{
	{"CRIBaseRuntimeSpecConfig", "machine.baseRuntimeSpecOverrides", "base runtime spec overrides are already set in v1alpha1 config"},
	{"DiscoveryIdentityConfig", "cluster.id!", "cluster identity is already configured in .cluster.id/.cluster.secret of the v1alpha1 config"},
	{"DiscoveryIdentityConfig", "cluster.secret!", "cluster identity is already configured in .cluster.id/.cluster.secret of the v1alpha1 config"},
	{"DiscoveryServiceConfig", "cluster.discovery", "discovery service is already configured in .%s of the v1alpha1 config"},
	{"ImageCacheConfig", "machine.features.imageCache", "image cache config" + alreadySet},
	{"KubeAPIServerCAConfig", "cluster.ca", "kube-apiserver CA" + alreadySetAt},
	{"KubeAPIServerConfig", "cluster.apiServer", "kube-apiserver config" + alreadySetAt},
	{"KubeAPIServerConfig", "cluster.controlPlane.localAPIServerPort!", "kube-apiserver API port" + alreadySetAt},
	{"KubeAdmissionControlConfig", "cluster.apiServer.admissionControl!", "admission control plugin config" + alreadySet},
	{"KubeAggregatorCAConfig", "cluster.aggregatorCA", "kube-apiserver aggregator CA" + alreadySetAt + ", please remove it and use the new KubeAggregatorCAConfig document instead"},
	{"KubeAuditPolicyConfig", "cluster.apiServer.auditPolicy!", "audit policy config" + alreadySet},
	// Talos looks at admission here, not at authorization.
	{"KubeAuthorizerConfig", "cluster.apiServer.admissionControl!", "admission control plugin config" + alreadySet},
	{"KubeClusterConfig", "cluster.clusterName!", "cluster name is already set in the v1alpha1 config (.%s)" + useOnlyTheNew + "KubeClusterConfig document to avoid conflicts"},
	{"KubeClusterConfig", "cluster.controlPlane.endpoint", "cluster endpoint is already set in the v1alpha1 config (.%s)" + useOnlyTheNew + "KubeClusterConfig document to avoid conflicts"},
	{"KubeControllerManagerConfig", "cluster.controllerManager", "kube-controller-manager config" + alreadySetAt},
	{"KubeControllerManagerConfig", "machine.controlPlane.controllerManager", "kube-controller-manager config" + alreadySet + " (.machine.controlplane.controllerManager)"},
	{"KubeCoreDNSConfig", "cluster.coreDNS", "CoreDNS config" + alreadySetAt},
	{"KubeCredentialProviderConfig", "machine.kubelet", "cannot use KubeCredentialProviderConfig with legacy kubelet configuration (.%s)"},
	{"KubeEtcdEncryptionConfig", "cluster.secretboxEncryptionSecret!", "etcd encryption config" + alreadySet},
	{"KubeEtcdEncryptionConfig", "cluster.aescbcEncryptionSecret!", "etcd encryption config" + alreadySet},
	{"KubeFlannelCNIConfig", "cluster.network", "cluster network config in v1alpha1 config (.machine.%s) can't be used with KubeFlannelCNIConfig document, please remove it to avoid conflicts"},
	{"KubeNetworkConfig", "cluster.network", "cluster network config is already set in the v1alpha1 config (.machine.%s)" + useOnlyTheNew + "KubeNetworkConfig document to avoid conflicts"},
	{"KubeNodeConfig", "cluster.allowSchedulingOnControlPlanes", fieldIsSet},
	{"KubeNodeConfig", "cluster.allowSchedulingOnMasters", fieldIsSet},
	{"KubeNodeConfig", "machine.kubelet.skipNodeRegistration", fieldIsSet},
	{"KubeNodeConfig", "machine.kubelet.registerWithFQDN", fieldIsSet},
	{"KubeNodeConfig", "machine.kubelet.nodeIP", fieldIsSet},
	{"KubeNodeConfig", "machine.nodeLabels", fieldIsSet},
	{"KubeNodeConfig", "machine.nodeAnnotations", fieldIsSet},
	{"KubeNodeConfig", "machine.nodeTaints", fieldIsSet},
	{"KubePrismConfig", "machine.features.kubePrism", "KubePrism config in v1alpha1 config (.%s) can't be used with KubePrismConfig document, please remove it to avoid conflicts"},
	{"KubeProxyConfig", "cluster.proxy", "cluster proxy config in v1alpha1 config (.machine.%s) can't be used with KubeProxyConfig document, please remove it to avoid conflicts"},
	{"KubeSchedulerConfig", "cluster.scheduler", "kube-scheduler config" + alreadySetAt},
	{"KubeSchedulerConfig", "machine.controlPlane.scheduler", "kube-scheduler config" + alreadySet + " (.machine.controlplane.scheduler)"},
	{"KubeServiceAccountConfig", "cluster.serviceAccount", "service account" + alreadySetAt},
	{"KubeSpanConfig", "machine.network.kubespan", "kubespan is already configured in v1alpha1 %s"},
	{"KubeTalosAPIAccessConfig", "machine.features.kubernetesTalosAPIAccess", fieldIsSet},
	{"KubeletConfig", "machine.kubelet", "kubelet config" + alreadySetAt},
	{"ResolverConfig.hostDNS", "machine.features.hostDNS", fieldIsSet},
	{"UnattendedInstallConfig", "machine.install", "UnattendedInstallConfig config is incompatible with v1alpha1 config (.%s)"},
}

// Conflicts returns an error for each later document that repeats a v1alpha1 field.
func (s *Split) Conflicts() (problems []error) {
	i := slices.IndexFunc(s.whole, func(document map[string]any) bool { return document["kind"] == nil })
	if i < 0 {
		return nil
	}
	for _, document := range s.whole {
		for _, c := range conflicts {
			kind, part, _ := strings.Cut(c.with, ".")
			if document["kind"] == kind && (part == "" || isSet(document, part+"!")) && isSet(s.whole[i], c.field) {
				problems = append(problems, errors.New(strings.ReplaceAll(c.message, "%s", strings.TrimSuffix(c.field, "!"))))
				break
			}
		}
	}
	return problems
}

func isSet(value any, field string) bool {
	path, nonEmpty := strings.CutSuffix(field, "!")
	for key := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	if value == nil || !nonEmpty {
		return value != nil
	}
	v := reflect.ValueOf(value)
	if v.Kind() == reflect.Map || v.Kind() == reflect.Slice {
		return v.Len() > 0
	}
	return !v.IsZero()
}
