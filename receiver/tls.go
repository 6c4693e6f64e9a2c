package receiver

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/units"
)

// TLS says where the receiver's certificate comes from: Auto, or two files.
type TLS struct {
	Auto bool   `yaml:"-"`
	Cert string `yaml:"cert,omitempty" help:"A PEM file with the certificate and its chain."`
	Key  string `yaml:"key,omitempty" help:"A PEM file with the private key."`
}

// UnmarshalText reads "auto".
func (t *TLS) UnmarshalText(text []byte) error {
	*t = TLS{Auto: string(text) == "auto"}
	return t.Validate()
}

// Validate does not read the files.
func (t TLS) Validate() error {
	if t != (TLS{Auto: true}) && (t.Auto || t.Cert == "" || t.Key == "") {
		return errors.New("use auto, or {cert: FILE, key: FILE}")
	}
	return nil
}

// Certificate is what is wrong with one. Empty means nothing is.
type Certificate string

// The certificates that a sender should refuse.
const (
	Untrusted Certificate = "untrusted"
	Expired   Certificate = "expired"
	WrongName Certificate = "wrong-name"
)

// Choices lists them.
func (Certificate) Choices() []string {
	return []string{string(Untrusted), string(Expired), string(WrongName)}
}

// Validate refuses any other.
func (c Certificate) Validate() error {
	if c != "" && !slices.Contains(c.Choices(), string(c)) {
		return units.Unknown("certificate", string(c), c.Choices())
	}
	return nil
}

// config is nil without TLS. The authority is a new one in any case.
func (t *TLS) config(host string) (a authority, config *tls.Config, err error) {
	switch a, err = newAuthority(); {
	case err != nil || t == nil:
		return a, nil, err
	case t.Auto:
		config, err = a.issue(host, "")
		return a, config, err
	}
	certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	return a, serving(certificate), err
}

func serving(certificate tls.Certificate) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
}

// authority signs a run's certificates. Its key is then forgotten, so trusting it lets nobody pose as another host.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority() (a authority, err error) {
	a.certificate, a.key, err = sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "HookForge run authority " + rand.Text()[:8]},
		IsCA:    true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}, nil, nil)
	return a, err
}

func (a authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})
}

func (a authority) issue(host string, wrong Certificate) (_ *tls.Config, err error) {
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "HookForge receiver"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	switch wrong {
	case Untrusted:
		if a, err = newAuthority(); err != nil {
			return nil, err
		}
	case Expired:
		template.NotAfter = time.Now().Add(-time.Hour)
	case WrongName:
		host = "another-host.invalid"
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	leaf, key, err := sign(template, a.certificate, a.key)
	if err != nil {
		return nil, err
	}
	return serving(tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: key, Leaf: leaf}), nil
}

// sign gives a template a new key. Without a parent, it signs itself.
func sign(template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if parent == nil {
		parent, parentKey = template, key
	}
	template.BasicConstraintsValid = true
	template.NotBefore, template.NotAfter = time.Now().AddDate(0, 0, -1), cmp.Or(template.NotAfter, time.Now().AddDate(0, 0, 30))
	der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, parentKey)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return certificate, key, err
}
