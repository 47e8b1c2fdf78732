package kubevirt

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// virtualMachine has the fields of KubeVirt's that are written.
type virtualMachine struct {
	metav1.TypeMeta `json:",inline"`

	Metadata metadata `json:"metadata"`
	Spec     vmSpec   `json:"spec"`
}

type metadata struct {
	Namespace string            `json:"namespace,omitempty"`
	Name      string            `json:"name,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
}

type vmSpec struct {
	RunStrategy         string        `json:"runStrategy"`
	Instancetype        *typedName    `json:"instancetype,omitempty"`
	DataVolumeTemplates []dataVolume  `json:"dataVolumeTemplates"`
	Template            instanceModel `json:"template"`
}

type typedName struct {
	Kind string `json:"kind,omitempty"`
	Name string `json:"name"`
}

type dataVolume struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Source struct {
			HTTP struct {
				URL string `json:"url"`
			} `json:"http"`
		} `json:"source"`
		Storage struct {
			Class     string `json:"storageClassName,omitempty"`
			Resources struct {
				Requests struct {
					Storage string `json:"storage"`
				} `json:"requests"`
			} `json:"resources"`
		} `json:"storage"`
	} `json:"spec"`
}

type instanceModel struct {
	Metadata metadata     `json:"metadata"`
	Spec     instanceSpec `json:"spec"`
}

type instanceSpec struct {
	Architecture string                            `json:"architecture,omitempty"`
	Domain       domain                            `json:"domain"`
	Networks     []network                         `json:"networks"`
	Volumes      []volume                          `json:"volumes"`
	NodeSelector map[string]string                 `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration               `json:"tolerations,omitempty"`
	Spread       []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
}

type domain struct {
	CPU      *cpu      `json:"cpu,omitempty"`
	Memory   *memory   `json:"memory,omitempty"`
	Firmware *firmware `json:"firmware,omitempty"`
	Devices  struct {
		Disks      []disk `json:"disks"`
		Interfaces []link `json:"interfaces"`
	} `json:"devices"`
}

type cpu struct {
	Cores int32 `json:"cores"`
}

type memory struct {
	Guest string `json:"guest"`
}

type firmware struct {
	Bootloader struct {
		EFI struct {
			SecureBoot bool `json:"secureBoot"`
		} `json:"efi"`
	} `json:"bootloader"`
}

type disk struct {
	Name      string     `json:"name"`
	Disk      bus        `json:"disk"`
	BlockSize *blockSize `json:"blockSize,omitempty"`
}

type bus struct {
	Bus string `json:"bus"`
}

type blockSize struct {
	Custom v1alpha1.BlockSize `json:"custom"`
}

type link struct {
	Name   string   `json:"name"`
	Bridge struct{} `json:"bridge"`
}

type network struct {
	Name   string    `json:"name"`
	Pod    *struct{} `json:"pod,omitempty"`
	Multus *multus   `json:"multus,omitempty"`
}

type multus struct {
	NetworkName string `json:"networkName"`
}

type volume struct {
	Name        string       `json:"name"`
	DataVolume  *typedName   `json:"dataVolume,omitempty"`
	ConfigDrive *configDrive `json:"cloudInitConfigDrive,omitempty"`
}

type configDrive struct {
	SecretRef *typedName `json:"secretRef,omitempty"`
	UserData  string     `json:"userData,omitempty"`
}
