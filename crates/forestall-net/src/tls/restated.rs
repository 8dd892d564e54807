//! A server's certificate, restated in the form that rustls requires.
//!
//! The usual `openssl` commands make certificates that rustls refuses for their form alone: they
//! are of X.509 version 1, or say `CA:TRUE`, or name the host only in the common name. We give
//! rustls a copy that says the same in the modern way, so that every check is still its own: the
//! chain, dates, purposes, name constraints and host name. The issuer never signed the copy, so its
//! signature is checked against the original.

use std::net::IpAddr;

use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm,
};
use x509_cert::der::asn1::{AnyRef, Ia5String, OctetString};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{self, Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage, SubjectAltName};
use x509_cert::{Certificate, TbsCertificate, Version};

use super::Like;

#[derive(Debug)]
pub(super) struct Restated {
    pub(super) certificate: CertificateDer<'static>,
    /// The part of `certificate` that a signature covers.
    fields: Vec<u8>,
    /// The same part of the original, which the issuer did sign.
    signed_fields: Vec<u8>,
}

/// The host that a certificate must name.
#[derive(Clone, Copy)]
pub(super) struct Host<'a> {
    pub(super) name: &'a str,
    pub(super) like: Like,
}

/// A signature algorithm that checks the original when it is asked about the copy.
#[derive(Debug)]
pub(super) struct OnOriginal<'a> {
    pub(super) algorithm: &'a dyn SignatureVerificationAlgorithm,
    pub(super) restated: &'a Restated,
}

impl Restated {
    /// A certificate that needs no change, or that we cannot read, stays as it is.
    pub(super) fn new(original: &CertificateDer<'_>, host: Option<Host<'_>>) -> Self {
        restate(original, host).ok().flatten().unwrap_or_else(|| Self {
            certificate: original.clone().into_owned(),
            fields: Vec::new(),
            signed_fields: Vec::new(),
        })
    }
}

fn restate(original: &[u8], host: Option<Host<'_>>) -> der::Result<Option<Restated>> {
    let parsed = Certificate::from_der(original)?;
    let mut copy = parsed.clone();
    let fields = &mut copy.tbs_certificate;
    fields.version = Version::V3;
    if is_authority_and_server(fields)? {
        remove_extension::<BasicConstraints>(fields);
    }
    if let Some(host) = host {
        add_implied_name(fields, host)?;
    }
    if copy == parsed {
        return Ok(None);
    }
    // Taken as they came, since encoding them again might not give the bytes that were signed.
    let [signed_fields, _algorithm, _signature] = <[AnyRef<'_>; 3]>::from_der(original)?;
    Ok(Some(Restated {
        certificate: copy.to_der()?.into(),
        fields: copy.tbs_certificate.to_der()?,
        signed_fields: signed_fields.to_der()?,
    }))
}

/// An authority may be a server too, unless its key is reserved for signing certificates.
fn is_authority_and_server(fields: &TbsCertificate) -> der::Result<bool> {
    let is_authority = fields.get::<BasicConstraints>()?.is_some_and(|(_, it)| it.ca);
    let may_serve = fields.get::<KeyUsage>()?.is_none_or(|(_, usage)| {
        usage.digital_signature() || usage.key_encipherment() || usage.key_agreement()
    });
    Ok(is_authority && may_serve)
}

/// rustls looks for the host only among the alternative names.
fn add_implied_name(fields: &mut TbsCertificate, host: Host<'_>) -> der::Result<()> {
    let mut names = fields.get::<SubjectAltName>()?.map(|(_, names)| names.0).unwrap_or_default();
    let Some(implied) = implied_name(common_name(fields), &names, host) else {
        return Ok(());
    };
    names.push(implied);
    remove_extension::<SubjectAltName>(fields);
    fields.extensions.get_or_insert_default().push(Extension {
        extn_id: SubjectAltName::OID,
        critical: false,
        extn_value: OctetString::new(SubjectAltName(names).to_der()?)?,
    });
    Ok(())
}

fn implied_name(
    common_name: Option<&str>,
    names: &[GeneralName],
    host: Host<'_>,
) -> Option<GeneralName> {
    let has_domain = names.iter().any(|name| matches!(name, GeneralName::DnsName(_)));
    let has_address = names.iter().any(|name| matches!(name, GeneralName::IpAddress(_)));
    let address = host.name.parse::<IpAddr>().ok();
    // For psql, only an alternative name of the host's own kind overrides the common name.
    let is_overridden = match (host.like, address) {
        (Like::Curl, _) => has_domain || has_address,
        (Like::Psql, Some(_)) => has_address,
        (Like::Psql, None) => has_domain,
    };
    let common_name = common_name.filter(|_| !is_overridden);
    let Some(address) = address else {
        return Ia5String::new(common_name?).ok().map(GeneralName::DnsName);
    };
    // psql also takes an address that is written as a domain, as in `DNS:10.0.0.1`.
    let domains = names.iter().filter_map(|name| match name {
        GeneralName::DnsName(domain) if host.like == Like::Psql => Some(domain.as_str()),
        _ => None,
    });
    domains.chain(common_name).any(|text| text.parse() == Ok(address)).then(|| address.into())
}

fn common_name(fields: &TbsCertificate) -> Option<&str> {
    let mut attributes = fields.subject.0.iter().flat_map(|part| part.0.iter());
    let attribute = attributes.find(|attribute| attribute.oid == COMMON_NAME)?;
    str::from_utf8(attribute.value.value()).ok()
}

fn remove_extension<T: AssociatedOid>(fields: &mut TbsCertificate) {
    if let Some(extensions) = &mut fields.extensions {
        extensions.retain(|extension| extension.extn_id != T::OID);
    }
}

impl SignatureVerificationAlgorithm for OnOriginal<'_> {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let Restated { fields, signed_fields, .. } = self.restated;
        let signed = if message == fields { signed_fields } else { message };
        self.algorithm.verify_signature(public_key, signed, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
