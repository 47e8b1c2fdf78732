package podrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

const volumesDir = "volumes"

// volumes keeps a directory for each of a pod's volumes.
type volumes struct {
	pod     *pod
	dir     string
	written map[string]payload
	tokens  map[*corev1.ServiceAccountTokenProjection]token
}

type token struct {
	text    string
	renewAt time.Time
}

func newVolumes(p *pod) *volumes {
	return &volumes{pod: p, dir: filepath.Join(p.dir, volumesDir), written: map[string]payload{}, tokens: map[*corev1.ServiceAccountTokenProjection]token{}}
}

func (v *volumes) keepFresh(ctx context.Context) {
	for live.Sleep(ctx, pace.VolumeRefresh) == nil {
		_ = v.refresh(ctx) // a volume whose source cannot be read keeps its files
	}
}

func (v *volumes) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pace.KubeRequest)
	defer cancel()
	var errs []error
	for _, volume := range v.pod.object.Spec.Volumes {
		if err := v.setUp(ctx, volume); err != nil {
			errs = append(errs, fmt.Errorf("MountVolume.SetUp failed for volume %q: %w", volume.Name, err))
		}
	}
	return errors.Join(errs...)
}

func (v *volumes) setUp(ctx context.Context, volume corev1.Volume) error {
	dir := filepath.Join(v.dir, volume.Name)
	if claim := volume.PersistentVolumeClaim; claim != nil {
		return v.attach(ctx, claim.ClaimName, dir)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil || volume.EmptyDir != nil {
		return err
	}
	projected := asProjected(volume)
	if projected == nil {
		return unsupported("this kind of volume")
	}
	files := payload{}
	for _, source := range projected.Sources {
		add := func(path string, content []byte, mode *int32) {
			files[path] = file{content, v.access(*cmp.Or(mode, projected.DefaultMode, new(corev1.ProjectedVolumeSourceDefaultMode)))}
		}
		if err := v.project(ctx, source, add); err != nil {
			return err
		}
	}
	if reflect.DeepEqual(files, v.written[volume.Name]) {
		return nil
	}
	if err := files.write(dir); err != nil {
		return err
	}
	v.written[volume.Name] = files
	return nil
}

// asProjected returns nil for a volume whose files do not come from the API.
func asProjected(volume corev1.Volume) *corev1.ProjectedVolumeSource {
	one := func(mode *int32, source corev1.VolumeProjection) *corev1.ProjectedVolumeSource {
		return &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{source}}
	}
	if s := volume.Secret; s != nil {
		name := corev1.LocalObjectReference{Name: s.SecretName}
		return one(s.DefaultMode, corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: name, Items: s.Items, Optional: s.Optional}})
	}
	if c := volume.ConfigMap; c != nil {
		return one(c.DefaultMode, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: c.LocalObjectReference, Items: c.Items, Optional: c.Optional}})
	}
	if d := volume.DownwardAPI; d != nil {
		return one(d.DefaultMode, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: d.Items}})
	}
	return volume.Projected
}

type addFunc func(path string, content []byte, mode *int32)

func (v *volumes) project(ctx context.Context, source corev1.VolumeProjection, add addFunc) error {
	switch {
	case source.Secret != nil:
		data, err := v.pod.secret(ctx, source.Secret.Name, source.Secret.Optional)
		return cmp.Or(err, addKeys(data, source.Secret.Items, source.Secret.Optional, add))
	case source.ConfigMap != nil:
		data, err := v.pod.configMap(ctx, source.ConfigMap.Name, source.ConfigMap.Optional)
		return cmp.Or(err, addKeys(data, source.ConfigMap.Items, source.ConfigMap.Optional, add))
	case source.ServiceAccountToken != nil:
		text, err := v.token(ctx, source.ServiceAccountToken)
		// The kubelet sees to it that the pod's user can read a token.
		add(source.ServiceAccountToken.Path, []byte(text), new(int32(0o644)))
		return err
	case source.DownwardAPI != nil:
		for _, item := range source.DownwardAPI.Items {
			value, _, err := v.pod.valueFrom(ctx, &corev1.Container{}, &corev1.EnvVarSource{FieldRef: item.FieldRef, ResourceFieldRef: item.ResourceFieldRef})
			if err != nil {
				return err
			}
			add(item.Path, []byte(value), item.Mode)
		}
		return nil
	default:
		return unsupported("this kind of projection")
	}
}

func addKeys(data map[string][]byte, items []corev1.KeyToPath, optional *bool, add addFunc) error {
	if len(items) == 0 {
		for key, content := range data {
			add(key, content, nil)
		}
	}
	for _, item := range items {
		if content, ok := data[item.Key]; ok {
			add(item.Path, content, item.Mode)
		} else if !isTrue(optional) {
			return fmt.Errorf("references non-existent key: %s", item.Key)
		}
	}
	return nil
}

// token returns one that is bound to the pod, and asks anew after 80% of its life.
func (v *volumes) token(ctx context.Context, source *corev1.ServiceAccountTokenProjection) (string, error) {
	if held := v.tokens[source]; time.Now().Before(held.renewAt) {
		return held.text, nil
	}
	object := v.pod.object
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: source.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: object.Name, UID: object.UID},
	}}
	if source.Audience != "" {
		request.Spec.Audiences = []string{source.Audience}
	}
	granted, err := v.pod.api().ServiceAccounts(object.Namespace).CreateToken(ctx, object.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("failed to fetch token: %w", err)
	}
	v.tokens[source] = token{granted.Status.Token, time.Now().Add(time.Until(granted.Status.ExpirationTimestamp.Time) * 8 / 10)}
	return granted.Status.Token, nil
}

// access returns the mode that gives a file's owner what a pod's user would have.
// On a real node the file is root's, while here it can only be the user's own.
func (v *volumes) access(mode int32) fs.FileMode {
	rights := mode & 0o7
	if security := v.pod.object.Spec.SecurityContext; security != nil && security.FSGroup != nil {
		mode |= 0o440
		rights = mode >> 3 & 0o7
	}
	return fs.FileMode(rights<<6 | mode&0o77)
}
