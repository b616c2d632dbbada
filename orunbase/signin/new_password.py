from django import forms

from orunbase.ui.operations import RefusableForm, password_field


class NewPasswordForm(RefusableForm):
    password = password_field()
    again = password_field(label="Password again", help_text="")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")
