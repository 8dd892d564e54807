//! A reader for each format of messages.

pub(crate) mod bedrock;
pub(crate) mod chat;
pub(crate) mod gemini;
pub(crate) mod genai;
pub(crate) mod langchain;
pub(crate) mod pydantic_ai;
pub(crate) mod responses;
pub(crate) mod vercel;
