package receiver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"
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

// config also returns the PEM of the authority that Auto made.
func (t TLS) config(host string) (config *tls.Config, authority []byte, err error) {
	var certificate tls.Certificate
	if t.Auto {
		certificate, authority, err = issue(host)
	} else {
		certificate, err = tls.LoadX509KeyPair(t.Cert, t.Key)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the receiver's certificate: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"http/1.1"}}, authority, nil
}

// issue makes an authority that signs one certificate. Its key is then
// forgotten, so trusting it lets nobody pose as another host.
func issue(host string) (certificate tls.Certificate, authorityPEM []byte, err error) {
	authority, authorityKey, err := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "HookForge run authority"},
		IsCA:    true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}, nil, nil)
	if err != nil {
		return certificate, nil, err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "HookForge receiver"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	leaf, key, err := sign(template, authority, authorityKey)
	if err != nil {
		return certificate, nil, err
	}
	return tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: key, Leaf: leaf},
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Raw}), nil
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
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 30)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, parentKey)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return certificate, key, err
}
