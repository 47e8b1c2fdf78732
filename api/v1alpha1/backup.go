package v1alpha1

// Backup says where a cluster's backups go, who can read them and how long they
// are kept. Changing it disturbs nothing, and leaves earlier backups as they are.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.ageRecipients) && size(self.ageRecipients) > 0 && has(self.encryption) && self.encryption == 'none')",message="set ageRecipients or encryption: none, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.store) || (self.store.startsWith('s3://') || self.store.contains('{{')) && has(self.s3) && has(self.s3.secretRef)",message="the operator writes to no directory: store must be s3://BUCKET/PREFIX, with credentials in s3.secretRef"
type Backup struct {
	// Store is "s3://BUCKET/PREFIX", or a directory relative to the cluster file.
	// Several clusters can share one.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Store string `json:"store,omitempty"`

	// S3 says how to reach a bucket. The command line takes its credentials from
	// the usual AWS sources.
	// +optional
	S3 *S3 `json:"s3,omitempty"`

	// AgeRecipients are the age public keys that can open a backup.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=4096
	AgeRecipients []string `json:"ageRecipients,omitzero"`

	// Encryption is age, the default, or none. With none, whoever can read the
	// store has the cluster's secrets.
	// +optional
	Encryption BackupEncryption `json:"encryption,omitempty"`

	// Retention removes old backups after each new one. The default keeps all.
	// +optional
	Retention *Retention `json:"retention,omitempty"`
}

// BackupEncryption says how backups are encrypted.
//
// +kubebuilder:validation:Enum=age;none
type BackupEncryption string

// The ways to encrypt backups.
const (
	BackupEncryptionAge  BackupEncryption = "age"
	BackupEncryptionNone BackupEncryption = "none"
)

// S3 is the settings of an S3 server.
type S3 struct {
	// Endpoint is the server's URL. Defaults to AWS_ENDPOINT_URL_S3, and then to AWS.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Endpoint string `json:"endpoint,omitempty"`

	// Region defaults to AWS_REGION, and then to what the server says.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Region string `json:"region,omitempty"`

	// CAFile holds PEM certificates to trust besides the system's, and is
	// relative to the cluster file. Defaults to AWS_CA_BUNDLE.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="false",message="the operator reads no file; put the CA in the entry ca.crt of secretRef"
	CAFile string `json:"caFile,omitempty"`

	// SecretRef gives the operator AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and,
	// if need be, ca.crt. The command line ignores it.
	// +optional
	SecretRef *Ref `json:"secretRef,omitempty"`

	// PathStyle puts the bucket in the URL's path if true, and in its host name
	// if false. The default is the host name for AWS and the path for most others.
	// +optional
	PathStyle *bool `json:"pathStyle,omitempty"`
}

// Retention limits the backups that are kept. One goes when it is beyond either
// limit, but the last good one never does.
type Retention struct {
	// Count is how many backups to keep. The default, 0, is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	Count int32 `json:"count,omitempty"`

	// MaxAge is how long to keep a backup, such as "36h" or "30d". The default is
	// no limit.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	MaxAge string `json:"maxAge,omitempty"`
}

// Storage is where a request's backup goes, or comes from. Without a store or a
// volume, that is the cluster's spec.backup, or else the operator's default.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.store) && has(self.volume))",message="set store or volume, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.s3) || has(self.store)",message="s3 goes with store"
type Storage struct {
	Backup `json:",inline"`

	// Volume keeps backups in the management cluster, and so is not durable.
	// +optional
	Volume *VolumeStore `json:"volume,omitempty"`
}

// VolumeStore is a store on a volume.
type VolumeStore struct {
	// ClaimName names a PersistentVolumeClaim in the cluster's tenant namespace.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=253
	ClaimName string `json:"claimName"`
}

// BackupSource is a set to restore.
type BackupSource struct {
	// BackupID is that of the set. The default is the latest at the time of the
	// plan. A restore from a volume must name one.
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9A-Za-z.-]+$`
	// +kubebuilder:validation:MaxLength=64
	BackupID string `json:"backupID,omitempty"`

	// AgeKeyRef holds the age private keys that open it. The key defaults to age.agekey.
	// +optional
	AgeKeyRef *KeyRef `json:"ageKeyRef,omitempty"`
}

// AgeKey is the default key of age private keys in a Secret.
const AgeKey = "age.agekey"

// BackupContents says what a backup of etcd holds.
//
// +kubebuilder:validation:Enum=snapshot;everything
type BackupContents string

// The values of BackupContents.
const (
	// BackupSnapshot is only the database, and takes only the role os:etcd:backup.
	BackupSnapshot BackupContents = "snapshot"
	// BackupEverything adds the machine configs and the secrets, as `lemnos backup create` does.
	BackupEverything BackupContents = "everything"
)
