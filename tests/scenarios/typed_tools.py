"""The models that a scenario's `model` names."""

from pydantic import BaseModel, Field, field_validator


class Aliased(BaseModel):
    amount: int = Field(10, alias="refundAmount")


class Normalised(BaseModel):
    account: str

    @field_validator("account")
    @classmethod
    def normalise(cls, account):
        return account.strip().lower()
