//! TLS for every outgoing connection: rustls on `ring`, trusting the system's authorities.

/// The start of every HTTP client of ours. It follows no redirect, so that credentials and
/// requests reach only the address that was configured.
pub fn client_builder() -> reqwest::ClientBuilder {
    // An error means that the process has a provider already, which serves as well.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("forestall/", env!("CARGO_PKG_VERSION")))
}
